import type { Diagnostic } from "../../diagnostics/diagnostic.ts";
import type { Change } from "../../engine/change.ts";
import type { Fleet } from "../../spec/fleet.ts";
import type { Resource } from "../../tofu/resource.ts";
import type { Adoption, AdoptionRequest } from "../platform.ts";
import type { BuildInput } from "./build-input.ts";
import type { NetworkDemand } from "./network/demand.ts";
import type { buildNetworks } from "./network/resources.ts";
import type { GcpRun } from "./run.ts";

export type Networks = ReturnType<typeof buildNetworks>;

export interface Preflight {
  diagnostics: Diagnostic[];
  /** Something can be asked only once the project and its APIs are there: ask again then, before anything else. */
  incomplete?: boolean;
}

/** A platform whose clusters live in the fleet's project and networks. */
export interface GcpTenant {
  platform: string;
  demands(fleet: Fleet): NetworkDemand[];
  /** Its part of the environment's one root. Asking `input.project` for an API enables it. */
  resources(input: BuildInput, networks: Networks, zones: ReadonlyMap<string, Resource>): Resource[];
  /** What to ask the API about a plan, for those of its clusters that are to be present. */
  preflight?(run: GcpRun, clusters: readonly string[], changes: readonly Change[]): Promise<Preflight>;
  /** Makes those parts of approved changes that the provider can't, and tells whether there were any. */
  assist?(run: GcpRun, changes: readonly Change[]): Promise<boolean>;
  /** Fleet file keys for its live clusters that match the request and are not declared. */
  describe?(run: GcpRun, request: AdoptionRequest): Promise<Pick<Adoption, "description" | "diagnostics">>;
}
