import { readFile } from "node:fs/promises";
import { z } from "zod";
import { groupsByKey, partition } from "../../../base/collections.ts";
import { keelyardError } from "../../../diagnostics/failure.ts";
import { decode } from "../../../spec/text.ts";
import type { Entry } from "../../../tofu/ledger.ts";
import { labelOf } from "../../../tofu/resource.ts";
import { lastPart } from "../names.ts";

const stateFile = z.object({
  resources: z.array(
    z.object({
      module: z.string().optional(),
      mode: z.string(),
      type: z.string(),
      name: z.string(),
      instances: z.array(
        z.object({
          index_key: z.union([z.string(), z.number()]).optional(),
          attributes: z.record(z.string(), z.unknown()),
        }),
      ),
    }),
  ),
});

type StateResource = z.output<typeof stateFile>["resources"][number];

async function readState(path: string): Promise<StateResource[]> {
  try {
    return stateFile.parse(JSON.parse(decode(await readFile(path)))).resources.filter(({ mode }) => mode === "managed");
  } catch {
    // The parser's own message may quote a secret.
    const hint = "save one with `terraform state pull > state.json`, or leave --terraform-state out";
    throw keelyardError("adopt-refused", `${path} is not a readable Terraform state`, { hint });
  }
}

function isInstanceOf({ type, known }: Entry, ofType: string, attributes: Record<string, unknown>): boolean {
  return (
    type === ofType &&
    ["project", "location", "region", "cluster", "name"].every(
      (key) => known[key] === undefined || lastPart(String(attributes[key])) === known[key],
    )
  );
}

function removedBlock(address: string, comments: readonly string[] = []): string {
  const lines = ["removed {", `  from = ${address}`, "", "  lifecycle {", "    destroy = false", "  }", "}"];
  return `${[...comments.map((comment) => `# ${comment}`), ...lines].join("\n")}\n`;
}

/**
 * What the user takes out of the old root to let go of a resource: its own block, or the call of the outermost module
 * that holds it. OpenTofu would destroy whatever else that module made, such as the nodes' account.
 */
function addressInRoot({ module, type, name }: StateResource): string {
  return /^module\.[^.[]+/.exec(module ?? "")?.[0] ?? `${type}.${name}`;
}

function blocksFromState(entries: readonly Entry[], resources: readonly StateResource[]): string[] {
  return [...groupsByKey(resources, addressInRoot)].flatMap(([address, group]) => {
    const instances = group.flatMap((resource) =>
      resource.instances.map(({ attributes, index_key: key }) => ({
        address: fullAddress(resource, key),
        adopted: entries.some((entry) => isInstanceOf(entry, resource.type, attributes)),
      })),
    );
    const [adopted, others] = partition(instances, (instance) => instance.adopted);
    if (adopted.length === 0) return [];
    if (others.length === 0) return removedBlock(address);
    return removedBlock(address, [
      "This also lets go of these, which Keelyard has not adopted. They stay, and nothing manages them:",
      ...others.map((other) => `  ${other.address}`),
    ]);
  });
}

function fullAddress({ module, type, name }: StateResource, key: string | number | undefined): string {
  const index = key === undefined ? "" : `[${JSON.stringify(key)}]`;
  return `${module ? `${module}.` : ""}${type}.${name}${index}`;
}

/** The state may be another root's or another workspace's, whose lack of blocks would read as nothing to do. */
function missingClusters(entries: readonly Entry[], resources: readonly StateResource[]): string[] {
  const isManaged = (entry: Entry): boolean =>
    resources.some(({ type, instances }) => instances.some(({ attributes }) => isInstanceOf(entry, type, attributes)));
  const clusters = entries.filter((entry) => entry.type === "google_container_cluster" && !isManaged(entry));
  return clusters.map(({ name }) => `# That state does not hold ${name}: whatever manages it must let go too.\n`);
}

const guessed = `# The addresses are guesses: put in your own, or pass --terraform-state to have them looked up.
# If a module made a cluster, write \`from = module.NAME\`. Otherwise the rest of the module is destroyed,
# and the nodes' service account with it.
`;

const keepTheRest = `# Take out only what these blocks name. The clusters still need their node accounts, networks and NAT.
`;

/** The `removed` blocks that make a Terraform root forget these resources without destroying anything. */
export async function removedBlocks(
  entries: readonly Entry[],
  statePath: string | undefined,
): Promise<string | undefined> {
  if (entries.length === 0) return undefined;
  if (statePath === undefined) {
    const blocks = entries.map(({ type, name }) => removedBlock(`${type}.${labelOf(name.replace("/", "-"))}`));
    return [guessed, ...blocks, keepTheRest].join("\n");
  }
  const resources = await readState(statePath);
  return [...missingClusters(entries, resources), ...blocksFromState(entries, resources), keepTheRest].join("\n");
}
