import fc from "fast-check";

export interface Point<Blow> {
  blow: Blow;
  /** The kind of a mutating call. */
  call: string;
  nth: number;
}

export interface Draw<Blow> {
  blows: readonly Blow[];
  /** Takes only so many of the points. */
  sample?: number;
  /** Picks the sample, and which call of a kind is struck. @default KEELYARD_FAULT_SEED, or 1 */
  seed?: number;
}

/** Each blow at each kind of call. `calls` are those of an undisturbed run. */
export function pointsOf<Blow>(calls: readonly string[], draw: Draw<Blow>): Point<Blow>[] {
  const { blows, sample, seed = Number(process.env.KEELYARD_FAULT_SEED ?? 1) } = draw;
  const pairs = [...new Set(calls)].sort().flatMap((call) => blows.map((blow) => ({ blow, call })));
  const draws = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: pairs.length * 2 });
  return pairs
    .map((pair, index) => ({
      ...pair,
      nth: 1 + (draws[index] % calls.filter((call) => call === pair.call).length),
      lot: draws[pairs.length + index],
    }))
    .sort((one, other) => (sample ? one.lot - other.lot : 0))
    .slice(0, sample);
}

export const titleOf = ({ blow, call, nth }: Point<string>) => `${blow} ${call} number ${nth}`;
