import type { z } from "zod";
import type { Choices } from "../addresses/choices.ts";
import type { AddressPlan } from "../addresses/report.ts";
import type { Diagnostic } from "../diagnostics/diagnostic.ts";
import type { Change } from "../engine/change.ts";
import type { Run } from "../engine/run.ts";
import type { PlatformStatus } from "../engine/status.ts";
import type { Unit } from "../engine/unit.ts";
import type { DesiredCluster } from "../kubeadm/machine.ts";
import type { ClusterAccess } from "../kubernetes/access.ts";
import type { Fleet } from "../spec/fleet.ts";

/** The addresses and placements of a platform's part of the fleet. */
export interface Layout extends Partial<AddressPlan> {
  /** The platform's own kinds: all that it was given, and the new choices. Its unit drops one once the owner is gone. */
  choices: Choices;
  diagnostics: Diagnostic[];
}

export interface ConsoleLogin {
  url: string;
  user: string;
  password: string;
}

/** One line of `doctor`. */
export interface Checkup {
  subject: string;
  /** What was found, such as a version or an account. */
  found?: string;
  diagnostics: Diagnostic[];
}

/** What a platform would take over. Nothing has been changed yet. */
export interface Adoption {
  /** The declared clusters that it found and can take over. */
  clusters: string[];
  /** How they differ from the file. The next apply makes these changes. */
  differences: Change[];
  /** The live ranges, addresses and placements, to be locked. */
  choices: Choices;
  diagnostics: Diagnostic[];
  /** Fleet file keys that describe what was named and is not declared yet. */
  description?: Record<string, unknown>;
  /** What makes the tool that built them let go. */
  handover?: string;
  /** Stores them in state and marks them. The record has been written by then. */
  commit(): Promise<void>;
}

export interface AdoptionRequest {
  /** The names and patterns as given. */
  names: readonly string[];
  matches(cluster: string): boolean;
  /** There is no record, and something bears the fleet's mark: the state is being rebuilt. */
  recovering: boolean;
  /** Take over their networks too. */
  network: boolean;
  /** The Terraform or OpenTofu state that manages them now, for the addresses in the handover. */
  terraformState?: string;
  /** The fleet as it would be with these keys added to its file. */
  fleetWith(description: Record<string, unknown>): Fleet;
}

/** A plain OpenTofu root. */
export interface Export {
  /** Each file's text, by its name. */
  files: Record<string, string>;
  imports: number;
  creates: number;
  /** The clusters that it holds. */
  clusters: string[];
  /** What a reader should know is missing from it, a sentence each. */
  leftOut: string[];
}

/** The part of a platform that has effects. It is made once a command, and only if the fleet uses the platform. */
export interface PlatformRuntime {
  /** Lays the fleet out again with what exists in view, before `units`. `chosen` has no choice of this run. */
  survey?(chosen: Choices): Promise<Layout>;
  units(): Promise<Unit[]>;
  /** From live data, for those of its clusters that are named; they may be declared or only recorded. */
  status(clusters: readonly string[]): Promise<PlatformStatus>;
  /** Undefined while the cluster does not exist. For Keelyard's `own` use it may hold only until the command ends. */
  access?(cluster: string, use?: "own"): Promise<ClusterAccess | undefined>;
  /** For a platform that runs kubeadm: the cluster as the file wants it, with its machines. */
  desired?(cluster: string): Promise<DesiredCluster>;
  /** Undefined until the cluster has a web console. */
  consoleLogin?(cluster: string): Promise<ConsoleLogin | undefined>;
  doctor?(): Promise<Checkup[]>;
  /** Called at the end of an apply or destroy, failed or not: the time to release choices whose owner is gone. */
  finish?(): Promise<void>;
  /** The ids in the live marks that bear this fleet's name and environment. It must not rely on `run.mark.id`. */
  markIds?(): Promise<string[]>;
  adopt?(request: AdoptionRequest): Promise<Adoption>;
  export?(): Promise<Export>;
}

/** What a folder under `platforms/` supplies. All but `open` is pure, and imports nothing heavy. */
export interface Platform {
  name: string;
  /** Its top-level keys in the fleet file. A fleet uses the platform if it has one of them, or one of its clusters. */
  sections?: z.ZodRawShape;
  /** The schema of a cluster with `platform: NAME`. Left out by `gcp`, which only holds what others share. */
  cluster?: z.ZodObject;
  /** The platforms whose clusters use this one too. */
  usedBy?: readonly string[];
  layout?(fleet: Fleet, chosen: Choices): Layout;
  check?(fleet: Fleet): Diagnostic[];
  /** What the file takes for granted, for the sandbox to hold before a rehearsal: a part of `SandboxSeed`. */
  seed?(fleet: Fleet): Record<string, unknown>;
  open(run: Run): Promise<PlatformRuntime>;
}
