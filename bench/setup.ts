import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { program, tools } from "../test/support/programs.ts";
import { sandboxClient } from "../test/support/sandbox.ts";
import { type Command, measure } from "./measure.ts";

const repository = fileURLToPath(new URL("..", import.meta.url));
const cli = join(repository, "dist/cli.js");

export type Contender = (...words: string[]) => Command;

export interface Bench {
  sandbox: ReturnType<typeof sandboxClient>;
  /** Runs a command that is not timed, without the latency and GKE's quota of writes. */
  prepare(command: Command): Promise<void>;
  /** Each contender gets a folder and a project of its own, under this name. */
  keelyard(name: string, fleetFile: string): Promise<Contender>;
  /** `root` is its folder in bench/contenders. */
  tofu(name: string, root?: "root" | "large"): Promise<Contender>;
  terragrunt(name: string): Promise<Contender>;
  close(): Promise<void>;
}

const sixtyThreeClusters = readFileSync(join(repository, "test/gke/fixtures/shared-ranges.yaml"), "utf8");

/** With public nodes, as the contenders have. Private ones would add a router and a NAT. */
export const sharedRanges: string = sixtyThreeClusters.replace("platform: gke", "platform: gke\n    private: false");

/** Builds the package, and serves one sandbox from a process that no measurement counts. */
export async function openBench(latencySeconds: number): Promise<Bench> {
  await execa("npm", ["run", "build"], { cwd: repository });
  const { path: tofu, cliConfigFile } = await tools.tofu();
  const dir = mkdtempSync(join(tmpdir(), "keelyard-bench-"));
  const server = execa(process.execPath, [cli, "sandbox", "serve", "--json"], {
    cwd: dir,
    env: { KEELYARD_SANDBOX_LATENCY: String(latencySeconds) },
    reject: false,
  });
  const served = JSON.parse(String(await once(server.stdout, "data")));

  const sandbox = sandboxClient(served.url);

  async function makeProject(name: string): Promise<{ cwd: string; env: Command["env"]; project: string }> {
    const cwd = join(dir, name);
    const project = `bench-${name}`;
    await sandbox.seed({ gcp: { projects: [{ id: project, services: ["compute.googleapis.com"] }] } });
    cpSync(join(repository, "bench/contenders"), cwd, { recursive: true });
    const forTofu = {
      TF_CLI_CONFIG_FILE: cliConfigFile,
      GOOGLE_PROJECT: project,
      TF_VAR_project: project,
      TG_TF_PATH: tofu,
      // OpenTofu 1.11.5 can crash when many inits share a provider cache, and the mirror makes one needless.
      TG_NO_AUTO_PROVIDER_CACHE_DIR: "true",
    };
    // Node.js would parse all of that file's certificates at each start, and nothing here speaks TLS.
    const { NODE_EXTRA_CA_CERTS: _, ...inherited } = process.env;
    return { cwd, project, env: { ...inherited, ...served.env, ...forTofu, KEELYARD_POLL_INTERVAL: "1s" } };
  }

  return {
    sandbox,
    async prepare(command) {
      const quotas = await sandbox.control("POST", "gcp/request-quotas", {});
      await sandbox.control("POST", "gcp/request-quotas", { write: quotas.read });
      await sandbox.configure({ latencySeconds: 0 });
      await measure(command);
      await sandbox.configure({ latencySeconds });
      await sandbox.control("POST", "gcp/request-quotas", quotas);
    },
    async keelyard(name, fleetFile) {
      const { cwd, env, project } = await makeProject(name);
      writeFileSync(join(cwd, "keelyard.yaml"), fleetFile.replace("example-project", project));
      return (...words) => ({ words: [process.execPath, cli, ...words], cwd, env });
    },
    async tofu(name, root = "root") {
      const { cwd: home, env } = await makeProject(name);
      const cwd = join(home, root);
      cpSync(join(home, "provider.tf"), join(cwd, "provider.tf"));
      await execa(tofu, ["init"], { cwd, env });
      return (...words) => ({ words: [tofu, ...words], cwd, env });
    },
    async terragrunt(name) {
      const terragrunt = await program("terragrunt", "terragrunt=1.0.6");
      if (!terragrunt) throw new Error("the benchmark needs micromamba or conda, to install Terragrunt");
      const { cwd: home, env } = await makeProject(name);
      const cwd = join(home, "terragrunt");
      for (const unit of ["shared", ...Array.from({ length: 63 }, (_, index) => `cluster${index + 1}`)]) {
        mkdirSync(join(cwd, unit));
        cpSync(join(cwd, `${unit.replace(/\d+/, "")}.hcl`), join(cwd, unit, "terragrunt.hcl"));
      }
      await execa(terragrunt, ["run", "--all", "--non-interactive", "init"], { cwd, env });
      return (...words) => ({ words: [terragrunt, ...words], cwd, env });
    },
    async close() {
      server.kill("SIGINT");
      await server;
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
