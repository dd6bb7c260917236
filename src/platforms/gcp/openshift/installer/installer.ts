import { error } from "../../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../../diagnostics/failure.ts";
import { resolvePath } from "../../../../spec/secrets.ts";
import { programsOnPath } from "../../../../toolchain/search.ts";
import type { GcpRun } from "../../run.ts";
import type { OpenshiftSpec } from "../schema.ts";
import { type Exit, type Invocation, type Launch, launchProgram, launchStandIn } from "./launch.ts";

export interface Installer {
  standIn: boolean;
  /** How a user would type it. */
  command: string;
  /** Throws `InstallerError` unless it exits with 0. */
  run(args: readonly string[], given?: Pick<Invocation, "files" | "key" | "proxy">): Promise<Exit>;
}

/** By exit code, from the installer's cmd/openshift-install/create.go. */
const hints: Record<number, string> = {
  3: "fix the setting that it names, in the cluster's keys or its `installConfig`",
  6: "`oc get clusteroperators` shows what is stuck (see `keelyard kubeconfig`); apply again to go on waiting",
  7: "the cluster is installed, but some operators are not stable yet; apply again to go on waiting",
};

export class InstallerError extends KeelyardError {
  constructor(args: readonly string[], code: number | undefined, notes: string[]) {
    const ending = code === undefined ? "was killed" : `ended with exit code ${code}`;
    const hint = hints[code ?? 0] ?? "fix the cause, then apply again";
    super(error("openshift-installer", `openshift-install ${args.join(" ")} ${ending}`, { notes, hint }));
  }
}

interface LogLine {
  level: string;
  text: string;
}

/** Without a terminal the installer writes `level=info msg=TEXT`; with one, `INFO TEXT`. */
function parseLine(line: string): LogLine {
  const [, plain, padded, text = line] =
    /^(?:level=(\w+) msg=|(DEBUG|INFO|WARNING|ERROR|FATAL) +)(.*)$/.exec(line) ?? [];
  return { level: (plain ?? padded ?? "").toLowerCase(), text: text.slice(0, 600) };
}

function withLog(run: GcpRun, cluster: string, launch: Launch): Installer["run"] {
  return async (args, given) => {
    const lines: LogLine[] = [];
    const onLine = (line: string): void => {
      // It logs the kubeadmin password, and quotes a pull secret that it dislikes.
      if (line.trim() === "" || /password:|auths|PRIVATE KEY/.test(line)) return;
      const entry = parseLine(line);
      lines.push(entry);
      if (entry.level === "info" && /^(Waiting|API )/.test(entry.text)) {
        run.emit({ kind: "note", cluster, message: entry.text });
      }
    };
    const exit = await launch({ args, ...given, onLine });
    if (exit.code === 0) return exit;
    const errors = lines.filter(({ level }) => level === "error" || level === "fatal");
    const shown = (errors.length > 0 ? errors : lines).slice(-8).map(({ text }) => text);
    throw new InstallerError(args, exit.code, shown);
  };
}

/** The stand-in is sent the pull secret, so it must be on this machine. */
function standInEndpoint({ env }: GcpRun): string | undefined {
  const endpoint = env.KEELYARD_INSTALLER_ENDPOINT || undefined;
  if (endpoint === undefined || /^http:\/\/127\.0\.0\.1:\d+\//.test(endpoint)) return endpoint;
  throw new KeelyardError(
    error("openshift-installer", "KEELYARD_INSTALLER_ENDPOINT does not start with http://127.0.0.1:PORT/", {
      hint: "use the value that `keelyard sandbox serve` prints, or unset it",
    }),
  );
}

/** The sandbox's stand-in if its endpoint is set, else the program that `installer` names, else the one on PATH. */
export function findInstaller(run: GcpRun, cluster: string, spec: Pick<OpenshiftSpec, "installer">): Installer {
  const named = spec.installer ?? "openshift-install";
  const endpoint = standInEndpoint(run);
  if (endpoint) return { standIn: true, command: named, run: withLog(run, cluster, launchStandIn(run, endpoint)) };
  const own = named.includes("/") ? resolvePath(run.fleet.dir, named) : programsOnPath(named, run.env)[0];
  if (own) return { standIn: false, command: own, run: withLog(run, cluster, launchProgram(run, own)) };
  throw new KeelyardError(
    error("openshift-installer", `${named} is not on PATH`, {
      at: ["clusters", cluster, "installer"],
      hint: "get the installer of your release from Red Hat or OKD; put it on PATH, or name it with `installer:`",
    }),
  );
}

/** Gives the installer's version, and throws unless it is what the file asks for. */
export async function checkVersion(
  installer: Installer,
  cluster: string,
  { version, distribution }: Pick<OpenshiftSpec, "version" | "distribution">,
): Promise<string> {
  const { stdout } = await installer.run(["version"]);
  const found = /^.* v?(\d+\.\d+\.\d+\S*)$/m.exec(stdout.split("\n")[0]?.trim() ?? "")?.[1];
  if (installer.standIn && found) return version ?? found;
  const mismatch = (key: string, message: string, hint: string): KeelyardError =>
    new KeelyardError(error("openshift-version", message, { at: ["clusters", cluster, key], hint }));
  if (!found) {
    throw mismatch("installer", `${installer.command} does not tell its version`, "use a released openshift-install");
  }
  if (version && found !== version && !found.startsWith(`${version}.`) && !found.startsWith(`${version}-`)) {
    const hint = `an installer makes only its own release: get that of ${version}, or write \`version: ${found}\``;
    throw mismatch("version", `${cluster} asks for ${version}, and ${installer.command} installs ${found}`, hint);
  }
  const made = /okd/i.test(stdout) ? "OKD" : "OpenShift";
  if (distribution && distribution !== made) {
    const hint = `get the installer of ${distribution}, or write \`distribution: ${made}\``;
    throw mismatch(
      "distribution",
      `${cluster} asks for ${distribution}, and ${installer.command} installs ${made}`,
      hint,
    );
  }
  return found;
}
