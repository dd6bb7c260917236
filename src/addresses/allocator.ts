import { blockAround, type Cidr, contains, halvesOf } from "./cidr.ts";
import type { Space } from "./space.ts";

export interface Request {
  prefix: number;
  pools: readonly Cidr[];
  /** It can be widened in block, if its neighbours are free. */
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
