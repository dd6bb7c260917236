import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { pipeline, Transform } from "node:stream";
import pLimit from "p-limit";
import type { Vm } from "../../src/sandbox/proxmox/datacenter.ts";
import type { Lab, TestHost } from "../support/hosts/lab.ts";
import type { TestSandbox } from "../support/sandbox.ts";
import { vmsIn } from "./bench.ts";

interface Backing {
  host: TestHost;
  running: boolean;
  instance: string;
}

const keysOf = ({ config }: Vm) => decodeURIComponent(config.sshkeys).trim().split("\n");

/** What cloud-init does when a disk that has run before gets a new instance id. */
const firstBootAgain = (vm: Vm) => `
  echo ${Buffer.from(`\n${keysOf(vm).join("\n")}\n`).toString("base64")} | base64 -d >>/home/${vm.config.ciuser}/.ssh/authorized_keys
  rm /etc/ssh/ssh_host_*
  ssh-keygen -A
  systemctl restart ssh`;

/**
 * Backs each VM that runs in the emulator with a test host, made from the VM's own name, address, user and keys.
 * The lab reaches the emulator at `port`, where each reply waits until the hosts are as the emulator has them.
 */
export async function startHypervisor(lab: Lab, sandbox: TestSandbox) {
  const backings = new Map<string, Backing>();
  const oneAtATime = pLimit(1);

  async function follow(uuid: string, vm: Vm) {
    const { guest, config } = vm;
    const backing = backings.get(uuid);
    if (guest?.state !== "up") {
      if (backing?.running) await backing.host.powerOff();
      if (backing) backing.running = false;
    } else if (!backing) {
      const options = {
        name: config.name,
        address: `${guest.address}`,
        user: config.ciuser,
        authorizedKeys: keysOf(vm),
      };
      backings.set(uuid, { host: await lab.boot(options), running: true, instance: guest.instance });
    } else if (!backing.running) {
      await backing.host.start();
      if (backing.instance !== guest.instance) await backing.host.run(firstBootAgain(vm));
      Object.assign(backing, { running: true, instance: guest.instance });
    }
  }

  const catchUp = () =>
    oneAtATime(async () => {
      const vms = new Map(Object.values(await vmsIn(sandbox)).map((vm) => [vm.config.smbios1, vm]));
      for (const [uuid, { host }] of backings) {
        if (vms.has(uuid)) continue;
        await host.destroy();
        backings.delete(uuid);
      }
      for (const [uuid, vm] of vms) await follow(uuid, vm);
    });

  const server = createServer((near) => {
    const far = connect(Number(new URL(sandbox.url).port), "127.0.0.1");
    const held = new Transform({ transform: (chunk, _, done) => void catchUp().then(() => done(null, chunk), done) });
    pipeline(near, far, held, near, () => {});
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = server.address() as AddressInfo;
  await lab.forward(port);

  return {
    port,
    catchUp,
    names: () => [...backings.values()].map(({ host }) => host.name).sort(),
    host(name: string): TestHost {
      const backing = [...backings.values()].find(({ host }) => host.name === name);
      if (!backing) throw new Error(`no test host backs ${name}`);
      return backing.host;
    },
  };
}
