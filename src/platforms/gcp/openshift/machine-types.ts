// The tables follow the installer's pkg/types/gcp/machinepools.go, and Compute Engine's list of machine series.

const persistent = ["pd-standard", "pd-balanced", "pd-ssd"];
const fast = ["pd-balanced", "pd-ssd", "hyperdisk-balanced"];
const hyperdisk = ["hyperdisk-balanced"];

interface Family {
  disks: string[];
  /** Megabytes for each vCPU of a `highcpu` type. */
  highcpu?: number;
}

const families: Record<string, Family> = {
  c2: { disks: persistent },
  c2d: { disks: persistent, highcpu: 2048 },
  c3: { disks: fast, highcpu: 2048 },
  c3d: { disks: fast, highcpu: 2048 },
  c4: { disks: hyperdisk, highcpu: 2048 },
  c4a: { disks: hyperdisk, highcpu: 2048 },
  e2: { disks: persistent, highcpu: 1024 },
  m1: { disks: fast },
  n1: { disks: persistent, highcpu: 921 },
  n2: { disks: persistent, highcpu: 1024 },
  n2d: { disks: persistent, highcpu: 1024 },
  n4: { disks: hyperdisk, highcpu: 2048 },
  t2a: { disks: persistent },
  t2d: { disks: persistent },
};

export const confidentialFamilies = { SEV: ["n2d", "c2d", "c3d"], "SEV-SNP": ["n2d"], TDX: ["c3"] };

export interface MachineSize {
  cpus: number;
  megabytes: number;
}

const sharedCore: Record<string, MachineSize> = {
  "e2-micro": { cpus: 2, megabytes: 1024 },
  "e2-small": { cpus: 2, megabytes: 2048 },
  "e2-medium": { cpus: 2, megabytes: 4096 },
  "f1-micro": { cpus: 1, megabytes: 614 },
  "g1-small": { cpus: 1, megabytes: 1740 },
};

export function familyOf(machineType: string): string {
  const [family = ""] = machineType.split("-");
  return family === "custom" ? "n1" : family;
}

/** Undefined for a family that is newer than the table. */
export function diskTypesOf(machineType: string): string[] | undefined {
  return families[familyOf(machineType)]?.disks;
}

export function defaultDiskType(machineType: string): string {
  return diskTypesOf(machineType)?.includes("pd-ssd") ? "pd-ssd" : "hyperdisk-balanced";
}

export type Architecture = "amd64" | "arm64";

export function architectureOf(machineType: string): Architecture {
  return ["t2a", "c4a", "n4a"].includes(familyOf(machineType)) ? "arm64" : "amd64";
}

/** The least that a type of this name has. Undefined where the name does not tell. */
export function machineSizeOf(machineType: string): MachineSize | undefined {
  const custom = /(?:^|-)custom-(\d+)-(\d+)(?:-ext)?$/.exec(machineType);
  if (custom) return { cpus: Number(custom[1]), megabytes: Number(custom[2]) };
  const [, kind, cpus] = /-(standard|highmem|highcpu)-(\d+)(?:-\w+)?$/.exec(machineType) ?? [];
  const each = kind === "highcpu" ? families[familyOf(machineType)]?.highcpu : kind === "highmem" ? 6656 : 3840;
  return cpus && each ? { cpus: Number(cpus), megabytes: Number(cpus) * each } : sharedCore[machineType];
}
