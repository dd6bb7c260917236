import { report } from "./measure.ts";
import { type Bench, sharedRanges } from "./setup.ts";

export type Part = (bench: Bench) => Promise<void>;

const zones = [
  "us-central1-a",
  "us-central1-b",
  "us-central1-c",
  "us-east1-b",
  "us-east1-c",
  "us-east1-d",
  "us-east4-a",
];

/** Clusters like those of the 63-cluster fleet, over seven zones. */
function spread(clusters: number, subnets: "shared" | "allocated"): string {
  const regionOf = (zone: string): string => zone.slice(0, -2);
  const shared = Object.fromEntries(zones.map((zone) => [regionOf(zone), { region: regionOf(zone) }]));
  const patterns = zones.map((location) => [
    `${location}-{1..${clusters / zones.length}}`,
    {
      platform: "gke",
      location,
      ...(subnets === "shared" ? { subnet: regionOf(location) } : { network: "main" }),
      nodePools: { default: { machineType: "e2-standard-2", nodesPerZone: 1 } },
    },
  ]);
  return JSON.stringify({
    apiVersion: "keelyard/v1",
    name: "spread",
    gcp: { project: "example-project", region: "us-central1" },
    networks: { main: subnets === "shared" ? { subnets: shared } : {} },
    clusters: Object.fromEntries(patterns),
  });
}

export const offline: Part = async (bench) => {
  const keelyard = await bench.keelyard("validate", sharedRanges);
  const tofu = await bench.tofu("tofu-validate");
  await report("`validate`, 63 clusters", keelyard("validate"), 9);
  await report("`tofu validate`", tofu("validate"), 9);
  for (const command of ["validate", "addresses"]) {
    for (const clusters of [630, 6300]) {
      const large = await bench.keelyard(`${command}-${clusters}`, spread(clusters, "allocated"));
      await report(`\`${command}\`, ${clusters} allocated clusters`, large(command), 3);
    }
  }
};

export const fleet: Part = async (bench) => {
  const keelyard = await bench.keelyard("keelyard", sharedRanges);
  const plain = await bench.tofu("tofu-default");
  const tuned = await bench.tofu("tofu-tuned");
  const terragrunt = await bench.terragrunt("terragrunt");
  const all = "-parallelism=256";

  await report("`terragrunt run --all apply`", terragrunt("run", "--all", "--non-interactive", "apply"));
  await report("first `apply`, 63 clusters", keelyard("apply", "--yes"));
  await report(`\`tofu apply ${all}\``, tuned("apply", "-auto-approve", all));
  await report("`plan`, nothing to change", keelyard("plan", "--detailed-exitcode"), 5);
  await report(`\`tofu plan ${all}\``, tuned("plan", "-detailed-exitcode", all), 5);
  await report("`plan --only cluster7`", keelyard("plan", "--only", "cluster7"), 5);
  await report("`status`", keelyard("status"), 5);
  await report("`tofu apply`", plain("apply", "-auto-approve"));

  const built = await bench.sandbox.resources();
  const counts = ["keelyard", "tofu-default", "tofu-tuned", "terragrunt"].map(
    (name) => built.filter((path) => path.startsWith(`projects/bench-${name}`)).length,
  );
  if (new Set(counts).size > 1) throw new Error(`the contenders built different resources: ${counts}`);
};

export const scale: Part = async (bench) => {
  const throttled = async (): Promise<number> => (await bench.sandbox.control("GET", "gcp/statistics")).throttled;
  const before = await throttled();
  for (const clusters of [63, 630]) {
    const keelyard = await bench.keelyard(`scale-${clusters}`, spread(clusters, "shared"));
    await report(`first \`apply\`, ${clusters} clusters in 7 zones`, keelyard("apply", "--yes"));
    await report(`\`plan\`, ${clusters} clusters in 7 zones`, keelyard("plan", "--detailed-exitcode"));
  }
  const refused = (await throttled()) - before;
  if (refused > 0) throw new Error(`GKE's request quotas refused ${refused} calls`);
};
