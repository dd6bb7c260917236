import { rm } from "node:fs/promises";
import { join } from "node:path";
import { pollUntilNone } from "../../../../base/poll.ts";
import { error } from "../../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../../diagnostics/failure.ts";
import { sh } from "../../../../kubeadm/ssh/script.ts";
import { GcpError } from "../../api/client.ts";
import type { GcpRun } from "../../run.ts";
import type { Blueprint } from "../blueprint.ts";
import { loadAssets } from "../installer/assets.ts";
import { writeDirectory } from "../installer/directory.ts";
import { findInstaller, InstallerError } from "../installer/installer.ts";
import { liveMachines } from "../live-machines.ts";
import { emailOf } from "../resources/accounts.ts";
import { bootstrapBucketOf, bootstrapObject } from "../resources/bootstrap.ts";
import { signUrl } from "../signed-url.ts";
import { type Job, notesOf, pollingFor } from "./job.ts";

/**
 * A URL of bootstrap.ign that lasts an hour, signed by Google with a key that never leaves it. It is tried first:
 * a new account and its grant take minutes to come into force, and Ignition gives up at the first 403.
 */
export async function bootstrapUrl(job: Job): Promise<string> {
  const { run } = job;
  const { blueprint, assets } = notesOf(job);
  const client = run.client;
  const email = emailOf({ blueprint, infraId: assets.infraId }, "bootstrap");
  const sign = async (text: Buffer): Promise<Buffer> => {
    const path = `projects/-/serviceAccounts/${email}:signBlob`;
    const reply = await client.call<{ signedBlob: string }>("POST", "iamcredentials", path, {
      payload: text.toString("base64"),
    });
    const signature = Buffer.from(reply.signedBlob, "base64");
    run.conceal(signature.toString("hex"));
    return signature;
  };
  const request = {
    origin: client.originOf("storage"),
    bucket: bootstrapBucketOf(assets.infraId),
    object: bootstrapObject,
    email,
  };
  let url = "";
  const notes = await pollUntilNone(
    async () => {
      try {
        url = await signUrl({ ...request, at: new Date(), seconds: 3600 }, sign);
        const status = await client.statusOf(url);
        return status === 200
          ? []
          : [status ? `Cloud Storage answers it with ${status}` : "Cloud Storage does not answer"];
      } catch (thrown) {
        if (thrown instanceof GcpError && [403, 404].includes(thrown.status)) return [thrown.message];
        throw thrown;
      }
    },
    pollingFor(run, 8),
  );
  if (notes.length === 0) return url;
  throw new KeelyardError(
    error("openshift-bootstrap", `no working URL of ${bootstrapObject} could be signed, so no machine was made`, {
      notes,
      hint: `you need roles/iam.serviceAccountTokenCreator on ${blueprint.project}; then apply again`,
    }),
  );
}

function gatherDirOf(run: GcpRun, cluster: string): string {
  return join(run.workDir, "openshift", cluster);
}

export function removeGatherDir(run: GcpRun, cluster: string): Promise<void> {
  return rm(gatherDirOf(run, cluster), { recursive: true, force: true });
}

/** The installer's directory holds the SSH key that `gather` logs in with, so a copy is left for the user. */
async function gatherCommand(job: Job, program: string): Promise<string> {
  const { run, name } = job;
  const { blueprint, assets } = notesOf(job);
  const dir = gatherDirOf(run, name);
  await writeDirectory(dir, await loadAssets(run, name));
  const machines = await liveMachines(run, blueprint.project, assets.infraId);
  const bootstrap = machines.find((machine) => machine.name === "bootstrap")?.addresses.at(-1) ?? "ADDRESS";
  const masters = machines
    .filter((machine) => machine.name !== "bootstrap")
    .flatMap(({ addresses }) => ["--master", addresses[0] ?? ""]);
  return sh`${program} gather bootstrap --dir ${dir} --bootstrap ${bootstrap} ${masters}`.text;
}

function sshAdvice({ bootstrapSsh, machineNetworks, clientNetworks }: Blueprint): string {
  if (!bootstrapSsh) return "gathering needs SSH: set `bootstrap.ssh: true`, and apply again";
  const ranges = [...machineNetworks, ...clientNetworks].join(", ");
  return `gathering needs SSH, which is open to ${ranges}; to gather from elsewhere, add that address to \`clientNetworks\` and apply again`;
}

export async function waitForBootstrap(job: Job): Promise<void> {
  const { run, name, spec } = job;
  const installer = findInstaller(run, name, spec);
  try {
    await installer.run(["wait-for", "bootstrap-complete"], {
      files: await loadAssets(run, name),
      proxy: spec.apiProxy,
    });
  } catch (thrown) {
    if (!(thrown instanceof InstallerError)) throw thrown;
    throw new KeelyardError(
      error(
        "openshift-bootstrap",
        `${name} did not finish bootstrapping; its machines are kept for debugging, and cost money`,
        {
          notes: [thrown.message, ...(thrown.diagnostics[0]?.notes ?? []), sshAdvice(notesOf(job).blueprint)],
          hint: `gather its logs with \`${await gatherCommand(job, installer.command)}\`; apply again to go on waiting, or destroy it`,
        },
      ),
    );
  }
  await removeGatherDir(run, name);
}
