import { blockAround, type Cidr, contains, halvesOf } from "./cidr.ts";

/** A block that is partly or wholly taken. A half that is left out is free, unless the block is full. */
interface Branch {
  /** The prefix of the largest free block in it. */
  largest: number;
  low?: Branch;
  high?: Branch;
}

const none = 33;
const full: Branch = { largest: none };
const everything: Cidr = { first: 0, prefix: 0 };

function claimIn(branch: Branch | undefined, block: Cidr, range: Cidr): Branch {
  if (branch === full || block.prefix === range.prefix) return full;
  const [lower, upper] = halvesOf(block);
  const low = range.first < upper.first ? claimIn(branch?.low, lower, range) : branch?.low;
  const high = range.first < upper.first ? branch?.high : claimIn(branch?.high, upper, range);
  const largest = Math.min(low?.largest ?? lower.prefix, high?.largest ?? upper.prefix);
  return largest === none ? full : { largest, low, high };
}

function* freeIn(branch: Branch | undefined, block: Cidr, prefix: number): Generator<Cidr> {
  if ((branch?.largest ?? block.prefix) > prefix) return;
  if (!branch) return yield block;
  const [lower, upper] = halvesOf(block);
  yield* freeIn(branch.low, lower, prefix);
  yield* freeIn(branch.high, upper, prefix);
}

/** Which IPv4 addresses are free. A claim or a search takes 32 steps at most, however much is taken. */
export class Space {
  #root: Branch | undefined;

  constructor(taken: Iterable<Cidr> = []) {
    for (const range of taken) this.claim(range);
  }

  /** Branches are never changed, so a copy shares them. */
  copy(): Space {
    const copy = new Space();
    copy.#root = this.#root;
    return copy;
  }

  /** Part or all of the range may be taken already. */
  claim(range: Cidr): void {
    this.#root = claimIn(this.#root, everything, range);
  }

  isFree(range: Cidr): boolean {
    return this.#branchAt(range) === undefined;
  }

  /** Whether all that `range` would gain by growing to that prefix is free. */
  canWiden(range: Cidr, prefix: number): boolean {
    for (let wider = range.prefix - 1; wider >= prefix; wider--) {
      const [lower, upper] = halvesOf(blockAround(range.first, wider));
      if (!this.isFree(contains(lower, range) ? upper : lower)) return false;
    }
    return true;
  }

  /** The free part of `within`, as the fewest blocks, in order, without those that are smaller than `prefix`. */
  freeBlocks(within: Cidr, prefix = 32): Generator<Cidr> {
    return freeIn(this.#branchAt(within), within, prefix);
  }

  /** The lowest free block of that size in the first pool that has one. */
  firstFit(pools: readonly Cidr[], prefix: number): Cidr | undefined {
    for (const pool of pools) {
      for (const { first } of this.freeBlocks(pool, prefix)) return { first, prefix };
    }
    return undefined;
  }

  /** How many more blocks of that size the pools hold. */
  count(pools: readonly Cidr[], prefix: number): number {
    const rest = this.copy();
    let blocks = 0;
    for (const pool of pools) {
      for (const block of rest.freeBlocks(pool, prefix)) blocks += 2 ** (prefix - block.prefix);
      rest.claim(pool);
    }
    return blocks;
  }

  #branchAt(range: Cidr): Branch | undefined {
    let branch = this.#root;
    for (let depth = 0; branch && branch !== full && depth < range.prefix; depth++) {
      branch = (range.first >>> (31 - depth)) & 1 ? branch.high : branch.low;
    }
    return branch;
  }
}

interface Request {
  prefix: number;
  pools: readonly Cidr[];
  /** It can be widened in place, if its neighbours are free. */
  grows: boolean;
}

/**
 * Free space is left beside a range that can grow: room for 16 times its size in the lower half of a pool, and for 4
 * times elsewhere. The upper half gets no wide gaps, so that a large range still fits there.
 */
const gaps = [
  { bits: 4, part: (pool: Cidr): Cidr => halvesOf(pool)[0] },
  { bits: 2, part: (pool: Cidr): Cidr => pool },
];

/**
 * Claims a block for each request that has room, the largest first, so that none is lost to fragments.
 * The room to grow around `growing` ranges, and around new ones, is used only when nothing else is left.
 */
export function allocate<Wanted extends Request>(
  space: Space,
  requests: readonly Wanted[],
  growing: readonly { range: Cidr; pools: readonly Cidr[] }[],
): Map<Wanted, Cidr> {
  const found = new Map<Wanted, Cidr>();
  if (requests.length === 0) return found;
  const outsideGaps = space.copy();
  function keepRoom(range: Cidr, pools: readonly Cidr[]): void {
    const gap = gaps.find(({ bits, part }) =>
      pools.map(part).some((area) => area.prefix <= range.prefix - bits && contains(area, range)),
    );
    outsideGaps.claim(blockAround(range.first, range.prefix - (gap?.bits ?? 0)));
  }
  for (const { range, pools } of growing) keepRoom(range, pools);

  for (const request of requests.toSorted((one, other) => one.prefix - other.prefix)) {
    const { prefix, pools, grows } = request;
    let block: Cidr | undefined;
    for (const { bits, part } of grows ? gaps : []) block ??= outsideGaps.firstFit(pools.map(part), prefix - bits);
    block ??= outsideGaps.firstFit(pools, prefix) ?? space.firstFit(pools, prefix);
    if (!block) continue;
    const range = { first: block.first, prefix };
    space.claim(range);
    keepRoom(range, grows ? pools : []);
    found.set(request, range);
  }
  return found;
}
