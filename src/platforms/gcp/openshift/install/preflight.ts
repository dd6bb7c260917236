import { type Diagnostic, error } from "../../../../diagnostics/diagnostic.ts";
import { diagnosticsOf, KeelyardError } from "../../../../diagnostics/failure.ts";
import { GcpError } from "../../api/client.ts";
import { settingsOf } from "../../api/credentials.ts";
import { type GcpRun, readProjectNumber } from "../../run.ts";
import type { OpenshiftCluster } from "../groups.ts";
import type { Files } from "../installer/directory.ts";
import { checkVersion, findInstaller } from "../installer/installer.ts";
import { readCcoctlOutput } from "../installer/manifests.ts";
import { readInstallerKey, readPullSecret } from "../installer/secrets.ts";
import { unitOf } from "../notes.ts";
import type { TagIds } from "../resources/frame.ts";
import { checkProxy } from "./route.ts";

export function resolveTags(run: GcpRun, { name, spec }: OpenshiftCluster): Promise<TagIds[]> {
  return Promise.all(
    spec.tags.map(async ({ parent, key, value }, index) => {
      const tag = `${parent}/${key}/${value}`;
      try {
        const path = `tagValues/namespaced?name=${encodeURIComponent(tag)}`;
        const found = await run.client.call<{ name: string; parent: string }>("GET", "tags", path);
        return { key: found.parent, value: found.name };
      } catch (thrown) {
        if (!(thrown instanceof GcpError) || ![403, 404].includes(thrown.status) || thrown.disabled) throw thrown;
        throw new KeelyardError(
          error("openshift-tag", `the tag ${tag} does not exist, or you may not see it`, {
            at: ["clusters", name, "tags", index],
            notes: [thrown.message],
            hint: "create it first, and grant roles/resourcemanager.tagUser on it to Keelyard's and the installer's accounts",
          }),
        );
      }
    }),
  );
}

export function ccoctlFiles(run: GcpRun, { name, spec }: OpenshiftCluster): Files {
  const path = spec.credentials.manifests;
  if (path === undefined) return {};
  if (!run.sandbox) return readCcoctlOutput(run.fleet.dir, name, path);
  const reason = "a rehearsal reads no real key";
  run.emit({ kind: "skipped", unit: unitOf(name), cluster: name, step: "add the manifests of ccoctl", reason });
  return {};
}

function checkState(run: GcpRun, name: string): void {
  if (run.store.keepsSecrets) return;
  throw new KeelyardError(
    error("openshift-assets", `${run.store.place} would hold the keys of ${name} in clear`, {
      at: ["state"],
      hint: "add `passphrase: { fromEnv: KEELYARD_PASSPHRASE }` under `state`",
    }),
  );
}

/** Owner does not include this permission, so most users lack it at first. */
async function checkSigning(run: GcpRun, name: string): Promise<void> {
  const { project } = settingsOf(run);
  if (!(await readProjectNumber(run))) return;
  const permissions = ["iam.serviceAccounts.signBlob"];
  const path = `projects/${project}:testIamPermissions`;
  const held = await run.client.call<{ permissions?: string[] }>("POST", "resourcemanager", path, { permissions });
  if (held.permissions?.length) return;
  throw new KeelyardError(
    error("openshift-credentials", `you may not sign the URL that the bootstrap machine of ${name} boots from`, {
      at: ["gcp", "project"],
      hint: `grant yourself roles/iam.serviceAccountTokenCreator on ${project}; Owner does not include it`,
    }),
  );
}

/** All that a new install needs from the user, checked before anything is made. */
export async function preflight(run: GcpRun, cluster: OpenshiftCluster): Promise<Diagnostic[]> {
  const { name, spec } = cluster;
  const checks: (() => unknown)[] = [
    () => checkState(run, name),
    () => checkVersion(findInstaller(run, name, spec), name, spec),
    () => readPullSecret(run, name, spec),
    () => readInstallerKey(run, name, spec),
    () => run.sandbox || ccoctlFiles(run, cluster),
    () => run.sandbox || checkProxy(name, spec.apiProxy),
    () => resolveTags(run, cluster),
    () => checkSigning(run, name),
  ];
  const results = await Promise.allSettled(checks.map(async (check) => check()));
  run.signal.throwIfAborted();
  return results.flatMap((result) => (result.status === "rejected" ? diagnosticsOf(result.reason) : []));
}
