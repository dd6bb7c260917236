import { type Diagnostic, error } from "../../diagnostics/diagnostic.ts";
import { diagnosticsOf, KeelyardError } from "../../diagnostics/failure.ts";
import { knownArguments } from "../../tofu/arguments.ts";
import type { Resource } from "../../tofu/resource.ts";
import type { Checkup } from "../platform.ts";
import { GcpError } from "./api/client.ts";
import { settingsOf } from "./api/credentials.ts";
import type { Target } from "./preflight/needs.ts";
import { checkPermissions } from "./preflight/permissions.ts";
import { type GcpRun, readProjectNumber } from "./run.ts";

export function projectNotFound(project: string): Diagnostic {
  return error("project-not-found", `the project ${project} does not exist, or these credentials may not see it`, {
    at: ["gcp", "project"],
    hint: "check its id with `gcloud projects list`, or add `gcp.create` to have it created",
  });
}

/** Tests what a first apply of the file takes. */
async function checkCaller(run: GcpRun, projectExists: boolean, resources: readonly Resource[]): Promise<Checkup> {
  const targets = resources.map((one): Target => ({ type: one.type, action: "create", known: knownArguments(one) }));
  const { tested, lacking, warnings } = await checkPermissions(run, projectExists, targets);
  const diagnostics = [...lacking, ...warnings];
  const found = tested > 0 ? `all ${tested} that were tested` : "none needed";
  return { subject: "Google permissions", found: diagnostics.length === 0 ? found : undefined, diagnostics };
}

/** Google seldom says which role a refused read lacks, and names only the first. This adds all that an apply lacks. */
export async function explainRefusal(run: GcpRun, thrown: unknown, resources: () => Resource[]): Promise<never> {
  if (!(thrown instanceof GcpError) || thrown.status !== 403 || thrown.disabled) throw thrown;
  const checkup = await checkCaller(run, true, resources()).catch(() => undefined);
  throw new KeelyardError([...thrown.diagnostics, ...(checkup?.diagnostics ?? [])]);
}

export async function checkGcp(run: GcpRun, resources: readonly Resource[]): Promise<Checkup[]> {
  const { project, create } = settingsOf(run);
  const { impersonate } = run;
  try {
    await run.client.token();
  } catch (thrown) {
    return [{ subject: "Google credentials", diagnostics: diagnosticsOf(thrown) }];
  }
  const own = run.env.GOOGLE_OAUTH_ACCESS_TOKEN ? "GOOGLE_OAUTH_ACCESS_TOKEN" : "Application Default Credentials";
  const source = run.sandbox ? "the sandbox's own" : own;
  const found = impersonate ? `${source}, acting as ${impersonate}` : source;
  const credentials = { subject: "Google credentials", found, diagnostics: [] };
  const subject = "Google project";
  const exists = (await readProjectNumber(run)) !== undefined;
  if (exists || create) {
    const ofProject = { subject, found: exists ? project : `${project} will be created`, diagnostics: [] };
    return [credentials, ofProject, await checkCaller(run, exists, resources)];
  }
  return [credentials, { subject, diagnostics: [projectNotFound(project)] }];
}
