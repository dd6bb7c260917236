const usualRegions = `africa-south1 asia-east1 asia-east2 asia-northeast1 asia-northeast2 asia-northeast3 asia-south1
  asia-south2 asia-southeast1 asia-southeast2 asia-southeast3 australia-southeast1 australia-southeast2 europe-central2
  europe-north1 europe-north2 europe-southwest1 europe-west2 europe-west3 europe-west4 europe-west6 europe-west8
  europe-west9 europe-west10 europe-west12 me-central1 me-central2 me-west1 northamerica-northeast1
  northamerica-northeast2 northamerica-south1 southamerica-east1 southamerica-west1 us-east4 us-east5 us-south1 us-west1
  us-west2 us-west3 us-west4`.split(/\s+/);

const zoneLetters = new Map([
  ["us-central1", "abcf"],
  ["europe-west1", "bcd"],
  ["us-east1", "bcd"],
  ...usualRegions.map((region): [string, string] => [region, "abc"]),
]);

export const regions = [...zoneLetters.keys()];

export const zonesOf = (region: string): string[] =>
  [...(zoneLetters.get(region) ?? "")].map((letter) => `${region}-${letter}`);

export const regionOf = (location: string): string => location.replace(/-[a-z]$/, "");

export const isRegion = (name: string): boolean => zoneLetters.has(name);

export const isZone = (name: string): boolean => zonesOf(regionOf(name)).includes(name);

interface MachineType {
  cpus: number;
  memoryMb: number;
  /** The regional quota that its processors count against. */
  metric: string;
}

const sharedCore: Record<string, [cpus: number, memoryMb: number]> = {
  "e2-micro": [2, 1024],
  "e2-small": [2, 2048],
  "e2-medium": [2, 4096],
  "f1-micro": [1, 614],
  "g1-small": [1, 1740],
};

/** Other families may have any size. */
const sizes: Record<string, number[]> = {
  e2: [2, 4, 8, 16, 32],
  n1: [1, 2, 4, 8, 16, 32, 64, 96],
  n2: [2, 4, 8, 16, 32, 48, 64, 80, 96, 128],
  n2d: [2, 4, 8, 16, 32, 48, 64, 80, 96, 128, 224],
};

export const families =
  "a2 a3 a4 a4x c2 c2d c3 c3d c4 c4a c4d e2 g2 g4 h3 h4d m1 m2 m3 m4 n1 n2 n2d n4 n4a n4d t2a t2d x4 z3".split(" ");

export const cpuMetric = (family: string): string =>
  family === "e2" || family === "n1" ? "CPUS" : `${family.toUpperCase()}_CPUS`;

export function machineType(name: string): MachineType | undefined {
  const shared = sharedCore[name];
  if (shared) return { cpus: shared[0], memoryMb: shared[1], metric: "CPUS" };
  const [, family = "n1", kind, count, rest = ""] = /^(?:([a-z]\d[a-z]?)-)?([a-z]+)-(\d+)(.*)$/.exec(name) ?? [];
  if (!kind || !families.includes(family)) return undefined;
  const metric = cpuMetric(family);
  const cpus = Number(count);
  if (kind === "custom")
    return /^-\d+(-ext)?$/.test(rest) ? { cpus, memoryMb: -parseInt(rest, 10), metric } : undefined;
  if (kind.endsWith("gpu")) return { cpus: cpus * 12, memoryMb: cpus * 87_040, metric };
  const gibPerCpu = { standard: 4, highmem: 8, highcpu: 1, megamem: 15, hypermem: 16, ultramem: 24 }[kind];
  if (!gibPerCpu || !name.startsWith(family) || sizes[family]?.includes(cpus) === false) return undefined;
  return { cpus, memoryMb: cpus * gibPerCpu * 1024, metric };
}
