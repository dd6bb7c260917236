import { join } from "node:path";
import { installedFolder, sourceOf } from "./install.ts";
import { helmPin, type Pin, providerFolder, providerPin, tofuPin } from "./pins.ts";
import { searchPath, searchProviderMirror } from "./search.ts";
import type { Tool, ToolchainOptions } from "./toolchain.ts";

export interface ToolReport {
  title: string;
  /** What a run would use. Undefined where it would install the tool first. */
  tool?: Tool;
  /** For people: the version and path, or what would be installed, from where, and why. */
  summary: string;
}

/** What a run would use, without installing anything. */
export async function inspectTools(
  options: ToolchainOptions,
): Promise<Record<"tofu" | "provider" | "helm", ToolReport>> {
  const mirror = searchProviderMirror(options.env);
  const provider = mirror ? { path: join(mirror, providerFolder), version: providerPin.version } : undefined;
  return {
    tofu: await report(tofuPin, await searchPath(tofuPin, options), options),
    provider: await report(providerPin, { tool: provider, rejected: [] }, options),
    helm: await report(helmPin, await searchPath(helmPin, options), options),
  };
}

async function report(
  pin: Pin,
  found: { tool?: Tool; rejected: string[] },
  { env }: ToolchainOptions,
): Promise<ToolReport> {
  const folder = await installedFolder(pin, env);
  const tool = found.tool ?? (folder ? { path: join(folder, pin.program), version: pin.version } : undefined);
  const summary = tool
    ? `${tool.version} at ${tool.path}`
    : [...found.rejected, `${pin.version} will be installed from ${sourceOf(env).title} when first needed`].join("; ");
  return { title: pin.title, tool, summary };
}
