// npm run bench:kubeadm. Times the first apply on one control plane with one worker, and with four. It needs root.
import { availableParallelism, loadavg } from "node:os";
import { labFleet } from "../test/support/hosts/cluster.ts";
import { lacksTestHosts, openLab } from "../test/support/hosts/lab.ts";

const rounds = Number(process.argv[2] ?? 3);

async function firstApply(workers: number): Promise<number> {
  const lab = await openLab();
  try {
    const hosts = Array.from({ length: workers }, (_, index) => `192.0.2.${21 + index}`);
    await lab.boot({ name: "cp", address: "192.0.2.11" });
    for (const [index, address] of hosts.entries()) await lab.boot({ name: `w${index + 1}`, address });
    const fleet = labFleet(lab, { controlPlane: { hosts: ["192.0.2.11"] }, nodePools: { general: { hosts } } });
    const start = performance.now();
    await fleet.run("apply --yes");
    const seconds = (performance.now() - start) / 1000;
    console.log(`1 + ${workers}: ${seconds.toFixed(1)} s, load ${loadavg()[0]?.toFixed(1)}`);
    return seconds;
  } finally {
    await lab.close();
  }
}

function median(values: number[]): number {
  return values.sort((one, other) => one - other)[Math.floor(values.length / 2)] ?? Number.NaN;
}

if (lacksTestHosts()) process.exit(1);
const one: number[] = [];
const four: number[] = [];
for (let round = 0; round < rounds; round++) {
  one.push(await firstApply(1));
  four.push(await firstApply(4));
}
const ratio = median(four) / median(one);
console.log(`Four workers take ${ratio.toFixed(2)} times as long as one.`);
console.log(`All hosts share this machine's ${availableParallelism()} processors, which real ones would not.`);
