import type { Env } from "../base/proxy.ts";

export interface ToolchainOptions {
  /** The user's own environment, not a rehearsal's: an install needs its PATH, proxy and cache. */
  env: Env;
  signal?: AbortSignal;
  /** Told of each install, which may take a while. */
  onNote?(message: string): void;
}

export interface Tool {
  path: string;
  version: string;
}

export interface TofuTool extends Tool {
  providerVersion: string;
  /** A value for `TF_CLI_CONFIG_FILE` that serves `registry.terraform.io/hashicorp/google` from disk alone. */
  cliConfigFile: string;
}

/** Finds each tool, or installs it, the first time it is asked for. */
export interface Toolchain {
  tofu(): Promise<TofuTool>;
  helm(): Promise<Tool>;
}
