import { sum } from "../base/collections.ts";

/** What some nodes take of a range. */
export interface Load {
  /** With their pool at its maximum. */
  nodes: number;
  /** How many more run during an upgrade. */
  surge: number;
  /** The addresses that one node takes. */
  block: number;
}

/** In nodes. */
export interface Figures {
  capacity: number;
  needed: number;
  peak: number;
}

export function addressesAtPeak(loads: readonly Load[]): number {
  return sum(loads, ({ nodes, surge, block }) => (nodes + surge) * block);
}

/**
 * Nodes may take blocks of different sizes. `capacity` is scaled so that `needed` and `peak` exceed it exactly when their
 * addresses exceed `usable`. Spare addresses count as nodes with the largest block.
 */
export function figuresOf(usable: number, loads: readonly Load[]): Figures {
  const needed = sum(loads, (load) => load.nodes);
  const peak = needed + sum(loads, (load) => load.surge);
  const atRest = sum(loads, (load) => load.nodes * load.block);
  const atPeak = addressesAtPeak(loads);
  const room = Math.max(0, usable);
  const largest = loads.reduce((most, load) => Math.max(most, load.block), 1);
  let capacity = peak + (room - atPeak) / largest;
  if (room < atRest) capacity = (needed * room) / atRest;
  else if (room < atPeak) capacity = needed + ((peak - needed) * (room - atRest)) / (atPeak - atRest);
  return { capacity: Math.floor(capacity), needed, peak };
}
