import { cpSync } from "node:fs";
import { afterAll, expect, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { type Workspace, workspace } from "../support/cli.ts";
import { type Json, startSandbox } from "../support/sandbox.ts";

export const project = "example-project";
export const bucket = "example-state";
/** An account that exists already spares a test the provider's 11 s wait for a new one. */
const nodeAccount = `existing-nodes@${project}.iam.gserviceaccount.com`;

/** The GKE cluster `web`, with these settings over its own, and these keys over the fleet's. */
export function gkeFleet(settings: Json = {}, rest: Json = {}): Json {
  const web = {
    platform: "gke",
    location: "us-central1-a",
    subnet: "shared",
    serviceAccount: nodeAccount,
    nodePools: { default: { nodesPerZone: { min: 1, max: 4 } } },
    ...settings,
  };
  return {
    apiVersion: "keelyard/v1",
    name: "shop",
    gcp: { project, region: "us-central1" },
    networks: { main: { subnets: { shared: { nodes: "10.0.0.0/24", pods: "10.64.0.0/16" } } } },
    clusters: { web },
    ...rest,
  };
}

export function errorCodes(result: Json): string[] {
  return result.diagnostics.filter(({ severity }: Json) => severity === "error").map(({ code }: Json) => code);
}

interface RigOptions {
  /** Adds `--sandbox`, which skips the steps that need a machine. Otherwise the commands take the emulators for real. */
  rehearsal?: boolean;
}

async function openRigIn(box: Workspace, { rehearsal = false }: RigOptions) {
  const gcp = {
    projects: [{ id: project, services: ["compute.googleapis.com"] }],
    serviceAccounts: [nodeAccount],
    buckets: [{ project, name: bucket }],
  };
  // A rehearsal joins the sandbox that it finds in this folder.
  const cloud = await startSandbox({ dir: box.path(".keelyard/sandbox/world"), seed: { gcp } });
  const env: Record<string, string> = rehearsal ? {} : { ...cloud.env };
  const flags = rehearsal ? " --sandbox" : "";
  const run = (command: string): Promise<Json> => box.json(command + flags, { env });
  return {
    box,
    cloud,
    /** What each command gets. A test may add to it. */
    env,
    run,
    start: (command: string) => box.start(command + flags, { env }),
    edit: (fleet: Json) => box.write("keelyard.yaml", stringify(fleet)),
    async succeed(command: string): Promise<Json> {
      const result = await run(command);
      expect(result.code, `${command}: ${JSON.stringify(result.diagnostics)}`).toBe(0);
      return result;
    },
    /** Runs a command that must fail without one write, and gives its errors' codes. */
    async refused(command: string): Promise<string[]> {
      await cloud.clearCalls();
      const result = await run(command);
      const writes = (await cloud.writes()).map(({ id, target }) => `${id} ${target}`);
      expect({ writes, failed: result.code !== 0 }, command).toEqual({ writes: [], failed: true });
      return errorCodes(result);
    },
    /** The GCP resources and grants whose line matches. */
    existing: async (pattern: RegExp) => (await cloud.resources()).filter((path) => pattern.test(path)),
    /** The live node pools of the only cluster, by name. */
    async pools(): Promise<Record<string, Json>> {
      const [row] = Object.values((await cloud.world())["gcp/clusters"] ?? {});
      return Object.fromEntries((row?.cluster.nodePools ?? []).map((pool: Json) => [pool.name, pool]));
    },
  };
}

export type Rig = Awaited<ReturnType<typeof openRigIn>>;

/** A checkout of this fleet file and an emulated cloud, for one test. */
export async function openRig(fleet: Json, options: RigOptions = {}): Promise<Rig> {
  const rig = await openRigIn(workspace({ "keelyard.yaml": stringify(fleet) }), options);
  onTestFinished(rig.cloud.close);
  return rig;
}

/** Applies a fleet once, for the first test that asks. Each test gets its own copy of the checkout and the cloud. */
export function appliedOnce(fleet: Json): () => Promise<Rig> {
  const original = workspace({ "keelyard.yaml": stringify(fleet) });
  afterAll(original.remove);
  let applied: Promise<unknown> | undefined;
  return async () => {
    applied ??= openRigIn(original, {}).then((rig) => rig.succeed("apply --yes").finally(rig.cloud.close));
    await applied;
    const box = workspace();
    cpSync(original.dir, box.dir, { recursive: true, verbatimSymlinks: true });
    const rig = await openRigIn(box, {});
    onTestFinished(rig.cloud.close);
    return rig;
  };
}
