import { KeelyardError } from "../diagnostics/failure.ts";
import type { Run } from "../engine/run.ts";
import { blockOf } from "./configuration.ts";
import { type Entry, withAncestors } from "./ledger.ts";
import { type PlannedChange, plannedChanges } from "./plan-file.ts";
import { describeProblem } from "./problems.ts";
import type { Provider } from "./provider.ts";
import { addressOf, type Resource } from "./resource.ts";
import type { StreamMessage } from "./stream.ts";
import type { Workspace } from "./workspace.ts";

/** Nearly all of the time goes to waiting on the cloud. */
export const parallelism = "-parallelism=256";

export interface PlanRequest {
  provider: Provider;
  /** Of two at one address, the later counts. */
  resources: readonly Resource[];
  variables: readonly string[];
  /** All that is declared or in state, by address. */
  known: ReadonlyMap<string, Entry>;
  /** Narrows the plan to these addresses and what they depend on. */
  targets: readonly string[] | undefined;
}

/** OpenTofu validates every resource of a configuration, also those outside its targets, so they are left out. */
function neededResources({ resources, known, targets }: PlanRequest): Resource[] {
  const needed = targets && withAncestors(targets, known);
  const byAddress = new Map(resources.map((resource) => [addressOf(resource), resource]));
  return [...byAddress].filter(([address]) => needed?.has(address) ?? true).map(([, resource]) => resource);
}

/** Undefined unless the plan only creates. The messages then tell all that `tofu show` would, which is slow. */
function creationsIn(messages: readonly StreamMessage[]): PlannedChange[] | undefined {
  const changesOf = (type: string): NonNullable<StreamMessage["change"]>[] =>
    messages.flatMap((message) => (message.type === type && message.change) || []);
  const planned = changesOf("planned_change");
  if (planned.some(({ action }) => action !== "create")) return undefined;
  const drifted = new Set(changesOf("resource_drift").map(({ resource }) => resource.addr));
  // The messages come in no fixed order.
  const addresses = planned.map(({ resource }) => resource.addr).sort();
  return addresses.map((address) => ({
    address,
    action: "create",
    tainted: false,
    drift: drifted.has(address) || undefined,
  }));
}

/** Runs `tofu plan`, which leaves the file `plan` in the workspace. */
export async function runPlan(run: Run, workspace: Workspace, request: PlanRequest): Promise<PlannedChange[]> {
  const { provider, variables, known, targets } = request;
  // With no target and no resource, OpenTofu would plan to delete everything.
  if (targets?.length === 0) throw new Error("a plan was narrowed to nothing");
  const blocks = neededResources(request).map(blockOf);
  await workspace.configure({ provider: provider.arguments, blocks, variables }, known.size);

  const messages: StreamMessage[] = [];
  const args = [parallelism, "-out=plan", ...(targets ?? []).map((address) => `-target=${address}`)];
  const { errors } = await workspace.stream("plan", args, (message) => messages.push(message));
  run.signal.throwIfAborted();
  if (errors.length > 0) throw new KeelyardError(errors.map((problem) => describeProblem(problem, known, provider)));
  return creationsIn(messages) ?? plannedChanges(JSON.parse(await workspace.output(["show", "-json", "plan"])));
}
