import { rm } from "node:fs/promises";
import { join } from "node:path";
import { HttpError, httpClient } from "../../../../base/http.ts";
import { pollUntilNone } from "../../../../base/poll.ts";
import { keelyardError } from "../../../../diagnostics/failure.ts";
import { sh } from "../../../../kubeadm/ssh/script.ts";
import { GcpError } from "../../api/client.ts";
import type { GcpRun } from "../../run.ts";
import type { Blueprint } from "../blueprint.ts";
import { loadAssets, writeDirectory } from "../installer/assets.ts";
import { findInstaller, InstallerError } from "../installer/installer.ts";
import { emailOf } from "../resources/accounts.ts";
import { bootstrapBucketOf, bootstrapObject } from "../resources/bootstrap.ts";
import { signUrl } from "../signed-url.ts";
import { type Job, machinesOf, notesOf, pollingFor } from "./job.ts";

/** Has Google sign a URL of bootstrap.ign that lasts an hour, with a key that never leaves Google. */
function signBootstrapUrl(job: Job): Promise<string> {
  const { run } = job;
  const { blueprint, assets } = notesOf(job);
  const email = emailOf({ blueprint, infraId: assets.infraId }, "bootstrap");
  const request = {
    origin: run.client.originOf("storage"),
    bucket: bootstrapBucketOf(assets.infraId),
    object: bootstrapObject,
    email,
    at: new Date(),
    seconds: 3600,
  };
  return signUrl(request, async (text) => {
    const path = `projects/-/serviceAccounts/${email}:signBlob`;
    const reply = await run.client.call<{ signedBlob: string }>("POST", "iamcredentials", path, {
      payload: text.toString("base64"),
    });
    const signature = Buffer.from(reply.signedBlob, "base64");
    run.conceal(signature.toString("hex"));
    return signature;
  });
}

/** Fetches the URL as Ignition will, and gives Cloud Storage's reason if that fails. */
export async function whyUrlFails({ env, signal }: Pick<GcpRun, "env" | "signal">, url: string): Promise<string[]> {
  try {
    await httpClient({ env, signal, timeoutMs: 120_000 }).send({ url });
    return [];
  } catch (thrown) {
    if (!(thrown instanceof HttpError)) throw thrown;
    if (thrown.status === 0) return [`Cloud Storage does not answer: ${thrown.text}`];
    // The reply's other elements repeat the signed request.
    const reasons = [...thrown.text.matchAll(/<(?:Code|Message|Details)>([^<]*)/g)].map(([, text]) => text);
    return [[`Cloud Storage answered ${thrown.status}`, ...reasons].join(": ")];
  }
}

/** A new account and its role take minutes to come into force, and Ignition gives up at the first 403. */
export async function workingBootstrapUrl(job: Job): Promise<string> {
  let url = "";
  async function signAndTry(): Promise<string[]> {
    try {
      url = await signBootstrapUrl(job);
    } catch (thrown) {
      if (thrown instanceof GcpError && [403, 404].includes(thrown.status)) return [thrown.message];
      throw thrown;
    }
    return whyUrlFails(job.run, url);
  }
  const notes = await pollUntilNone(signAndTry, pollingFor(job.run, 8));
  if (notes.length === 0) return url;
  throw keelyardError(
    "openshift-bootstrap",
    `no working URL of ${bootstrapObject} could be signed, so no machine was made`,
    {
      notes,
      hint: `you need roles/iam.serviceAccountTokenCreator on ${notesOf(job).blueprint.project}; then apply again`,
    },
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
  const dir = gatherDirOf(run, name);
  await writeDirectory(dir, await loadAssets(run, name));
  const machines = await machinesOf(job);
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
    const message = `${name} did not finish bootstrapping; its machines are kept for debugging, and cost money`;
    throw keelyardError("openshift-bootstrap", message, {
      notes: [thrown.message, ...(thrown.diagnostics[0]?.notes ?? []), sshAdvice(notesOf(job).blueprint)],
      hint: `gather its logs with \`${await gatherCommand(job, installer.command)}\`; apply again to go on waiting, or destroy it`,
    });
  }
  await removeGatherDir(run, name);
}
