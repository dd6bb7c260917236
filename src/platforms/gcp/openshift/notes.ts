import type { Run } from "../../../engine/run.ts";
import { refuseNewer } from "../../../state/problems.ts";
import type { GcpRun } from "../run.ts";
import type { Blueprint } from "./blueprint.ts";
import type { Frame } from "./resources/frame.ts";
import type { Stage } from "./stages.ts";

const version = 1;

/** What is known of one set of the installer's assets. None of it is secret. */
export interface AssetFacts extends Pick<Frame, "infraId" | "images" | "tagIds"> {
  /** Milliseconds since the epoch. */
  madeAt: number;
  installerVersion: string;
  /** A digest of each setting that went into them. */
  settings: Record<string, string>;
}

/** What the record keeps of a cluster. */
export interface Notes {
  /** The first stage that is not finished. */
  stage: Stage;
  blueprint: Blueprint;
  /** Left out until the assets are in the state. */
  assets?: AssetFacts;
  ingressAddress?: string;
  /** The machines that were created after the install and have not been seen Ready. `true` stands for every worker. */
  joining?: string[] | true;
  /** The workers whose drain has begun, and which may still be cordoned. */
  draining?: string[];
  /** Set once a removal has begun: the cluster's own load balancers, which can't be told once its machines are gone. */
  removing?: { balancers: string[] };
}

export function unitOf(cluster: string): string {
  return `openshift/${cluster}`;
}

export function readNotes(run: Pick<Run, "record">, cluster: string): Notes | undefined {
  const stored = run.record.units[unitOf(cluster)] as Notes | undefined;
  refuseNewer(`the record of ${cluster}`, stored, version);
  return stored;
}

/** Merges `changes` into the notes. Undefined drops them all. */
export function writeNotes(run: GcpRun, cluster: string, changes: Partial<Notes> | undefined): Promise<void> {
  return run.updateRecord((record) => {
    const unit = unitOf(cluster);
    if (changes)
      record.units[unit] = JSON.parse(JSON.stringify({ version, ...(record.units[unit] as Notes), ...changes }));
    else delete record.units[unit];
  });
}
