import { join } from "node:path";
import { keelyardError, messageOf } from "../diagnostics/failure.ts";
import { cacheAdvice, cachedFile, ensureFile } from "./cache.ts";
import { install } from "./install.ts";
import { helmPin, type ProgramPin, providerAddress, providerPin, tofuPin } from "./pins.ts";
import { searchPath, searchProviderMirror } from "./search.ts";
import type { TofuTool, Tool, Toolchain, ToolchainOptions } from "./toolchain.ts";

export function createToolchain(options: ToolchainOptions): Toolchain {
  let tofu: Promise<TofuTool> | undefined;
  let helm: Promise<Tool> | undefined;
  return {
    tofu: () => (tofu ??= provideTofu(options)),
    helm: () => (helm ??= provideProgram(helmPin, options)),
  };
}

async function provideProgram(pin: ProgramPin, options: ToolchainOptions): Promise<Tool> {
  const { tool, rejected } = await searchPath(pin, options);
  return tool ?? { path: join(await install(pin, options, rejected), pin.program), version: pin.version };
}

async function provideTofu(options: ToolchainOptions): Promise<TofuTool> {
  const tool = await provideProgram(tofuPin, options);
  const mirror = searchProviderMirror(options.env) ?? join(await install(providerPin, options), "plugins");
  const cliConfigFile = `${cachedFile(options.env, "cli-configs", mirror)}.tfrc`;
  await ensureFile(cliConfigFile, cliConfig(mirror)).catch((thrown: unknown) => {
    const details = { notes: [messageOf(thrown)], hint: cacheAdvice };
    throw keelyardError("tool-install-failed", "could not set up OpenTofu's provider mirror", details);
  });
  return { ...tool, providerVersion: providerPin.version, cliConfigFile };
}

/** With no `direct` block, OpenTofu asks no registry for anything. */
function cliConfig(mirror: string): string {
  return `provider_installation {
  filesystem_mirror {
    path    = ${JSON.stringify(mirror)}
    include = ["${providerAddress}"]
  }
}
`;
}
