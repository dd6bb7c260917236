import { z } from "zod";
import type { Call, Route } from "../../frame/emulator.ts";
import { bodyOf, route } from "../../gcp/api.ts";
import { createIgnitionConfigs, createManifests } from "./assets.ts";
import { Failure, type Files, type Success } from "./exit.ts";
import { waitForBootstrap, waitForInstall } from "./waits.ts";

const request = z.strictObject({
  files: z.record(z.string(), z.string()).default({}),
  credentialType: z.string().optional(),
});

type Command = (call: Call, files: Files, credentialType: string | undefined) => Success;

const imageFor = (name: string): object => ({
  images: { gcp: { project: "rhcos-cloud", name: `rhcos-stand-in-gcp-${name}` } },
});

const commands: Record<string, Command> = {
  version: () => ({ stdout: "openshift-install 4.21.0-stand-in\nrelease architecture multi\n" }),
  "coreos/print-stream-json": () => ({
    stdout: JSON.stringify({ architectures: { x86_64: imageFor("x86-64"), aarch64: imageFor("aarch64") } }),
  }),
  "create/manifests": createManifests,
  "create/ignition-configs": (_, files) => createIgnitionConfigs(files),
  "wait-for/bootstrap-complete": (call, files) => waitForBootstrap(call, files, call.injectedFailure()),
  "wait-for/install-complete": (call, files) => waitForInstall(call, files, call.injectedFailure()),
};

function answer(call: Call, command: Command): object {
  const { files, credentialType } = request.parse(bodyOf(call));
  try {
    const { stdout = "", log = [], files: after = files } = command(call, files, credentialType);
    return { code: 0, stdout, stderr: log.map((line) => `level=info msg=${line}\n`).join(""), files: after };
  } catch (thrown) {
    if (!(thrown instanceof Failure)) throw thrown;
    return { code: thrown.code, stdout: "", stderr: `level=error msg=${thrown.message}\n`, files };
  }
}

/**
 * A stand-in for `openshift-install`. A call carries the directory's files, and its reply the exit code, the output
 * and the files as the command left them. Faults name a command by its last word, such as `bootstrap-complete`.
 */
export const installerRoutes: Route[] = Object.entries(commands).map(([path, command]) =>
  route(
    `openshift.installer.${path.split("/").at(-1)}`,
    `POST /openshift-install/${path}`,
    (call) => answer(call, command),
    {
      write: /^(create|wait-for)\//.test(path),
    },
  ),
);
