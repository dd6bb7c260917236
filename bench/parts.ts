import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { report } from "./measure.ts";
import { type Bench, type Contender, sharedRanges } from "./setup.ts";

export type Part = (bench: Bench) => Promise<void>;

const all = "-parallelism=256";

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

async function assertSameResources(bench: Bench, contenders: string[]): Promise<void> {
  const built = await bench.sandbox.resources();
  const counts = contenders.map((name) => built.filter((path) => path.startsWith(`projects/bench-${name}`)).length);
  if (new Set(counts).size > 1) throw new Error(`the contenders built different resources: ${counts}`);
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

  await report("`terragrunt run --all apply`", terragrunt("run", "--all", "--non-interactive", "apply"));
  await report("first `apply`, 63 clusters", keelyard("apply", "--yes"));
  await report(`\`tofu apply ${all}\``, tuned("apply", "-auto-approve", all));
  await report("`status`", keelyard("status"), 5);
  await report(`\`tofu plan ${all}\`, 63 clusters`, tuned("plan", "-detailed-exitcode", all), 3);
  await report("`plan --refresh full`, 63 clusters", keelyard("plan", "--detailed-exitcode", "--refresh", "full"), 3);
  await report("`plan`, 63 clusters", keelyard("plan", "--detailed-exitcode"), 5);
  await report("`tofu apply`", plain("apply", "-auto-approve"));
  await assertSameResources(bench, ["keelyard", "tofu-default", "tofu-tuned", "terragrunt"]);
};

async function reportChange(keelyard: Contender, tuned: Contender): Promise<void> {
  const cluster = `${zones[0]}-1`;
  const file = join(keelyard().cwd, "keelyard.yaml");
  const edited = JSON.parse(readFileSync(file, "utf8"));
  edited.clusters[cluster] = { nodePools: { default: { labels: { tier: "web" } } } };
  writeFileSync(file, JSON.stringify(edited));
  await report("`plan` of one pool's change, 630 clusters", keelyard("plan"), 3);
  await report("its `apply`", keelyard("apply", "--yes"));
  const change = `-var=labelled=${cluster}`;
  await report(`\`tofu plan ${all}\` of that change`, tuned("plan", all, change));
  await report(`its \`tofu apply ${all}\``, tuned("apply", "-auto-approve", all, change));
}

export const scale: Part = async (bench) => {
  const throttled = async (): Promise<number> => (await bench.sandbox.control("GET", "gcp/statistics")).throttled;
  const before = await throttled();
  const small = await bench.keelyard("scale-63", spread(63, "shared"));
  const large = await bench.keelyard("scale-630", spread(630, "shared"));
  await report("first `apply`, 63 clusters in 7 zones", small("apply", "--yes"));
  await report("first `apply`, 630 clusters in 7 zones", large("apply", "--yes"));
  const refused = (await throttled()) - before;
  if (refused > 0) throw new Error(`GKE's request quotas refused ${refused} calls`);

  const tuned = await bench.tofu("tofu-630", "large");
  await bench.prepare(tuned("apply", "-auto-approve", all));
  await report(`\`tofu plan ${all}\`, 630 clusters`, tuned("plan", "-detailed-exitcode", all));
  await report("`plan --refresh full`, 630 clusters", large("plan", "--detailed-exitcode", "--refresh", "full"));
  await report("`plan`, 630 clusters", large("plan", "--detailed-exitcode"), 5);
  await reportChange(large, tuned);
  await assertSameResources(bench, ["scale-630", "tofu-630"]);
};
