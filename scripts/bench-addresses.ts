import { formatLock, parseLock } from "../src/addresses/lock-file.ts";
import { addressPage } from "../src/cli/address-page/page.ts";
import { fleetFormat } from "../src/fleet/format.ts";
import { gkeDemands } from "../src/platforms/gcp/gke/checks/demands.ts";
import { layoutNetworks } from "../src/platforms/gcp/network/layout.ts";
import { resolveFleet } from "../src/spec/resolve.ts";
import { parseSource } from "../src/spec/source.ts";

/** The least processor time of three runs, in milliseconds. */
function timed(work: () => unknown): number {
  const times = [1, 2, 3].map(() => {
    const before = process.cpuUsage();
    work();
    const { user, system } = process.cpuUsage(before);
    return (user + system) / 1000;
  });
  return Math.round(Math.min(...times));
}

const rows = [63, 630, 6300].map((clusters) => {
  const text = `apiVersion: keelyard/v1
name: bench
gcp: { project: example-project, region: us-central1 }
networks: { main: {} }
clusters:
  c{1..${clusters}}: { platform: gke, network: main, nodePools: { default: {} } }`;
  const { fleet, diagnostics } = resolveFleet(parseSource("/keelyard.yaml", text), fleetFormat);
  if (!fleet) throw new Error(diagnostics[0]?.message);
  const layout = layoutNetworks(fleet, gkeDemands(fleet), {});
  const lock = formatLock(new Map([["default", { fleet: "bench", id: "0", choices: layout.choices }]]));
  return {
    clusters,
    "allocate and check": timed(() => layoutNetworks(fleet, gkeDemands(fleet), {})),
    "check when locked": timed(() => layoutNetworks(fleet, gkeDemands(fleet), layout.choices)),
    "read the lock file": timed(() => parseLock("lock", lock)),
    "write the page": timed(() => addressPage(layout, { fleet: "bench", diagnostics: [] })),
  };
});
console.table(rows);
