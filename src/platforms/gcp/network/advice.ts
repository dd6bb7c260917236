import { blockAround, type Cidr, formatCidr } from "../../../addresses/cidr.ts";
import { Space } from "../../../addresses/space.ts";
import { pathText } from "../../../spec/wording.ts";
import { isPrivate, spareSpace, unusable, whyForbidden } from "./address-classes.ts";
import { poolsFor, type Range, rangesOf, type Vpc } from "./model.ts";
import { fittingPrefix, prefixLimits } from "./sizing.ts";

/** Finds the ranges that hints name. No two hints get the same addresses, so all can be followed at once. */
export class Advice {
  readonly #space: Space;
  readonly #vpc: Vpc;
  readonly #offered = new Map<Range, Cidr | undefined>();

  constructor(vpc: Vpc, space: Space) {
    this.#vpc = vpc;
    this.#space = space.copy();
  }

  /** The range grown in place until it holds its peak, if its neighbours allow. */
  widened(range: Range): Cidr | undefined {
    const { cidr } = range;
    if (this.#vpc.whole) return this.#whole(this.#vpc.whole);
    if (this.#offered.has(range)) return this.#offered.get(range);
    const prefix = fittingPrefix(range);
    if (!cidr || prefix >= cidr.prefix || prefix < prefixLimits[range.role].widest) return undefined;
    const wider = blockAround(cidr.first, prefix);
    return this.#space.canWiden(cidr, prefix) && !whyForbidden(wider) ? this.#offer(range, wider) : undefined;
  }

  /** A free range that holds the peak, and is as large as the present one if that is allowed. */
  elsewhere(range: Range): Cidr | undefined {
    if (this.#vpc.whole) return this.#whole(this.#vpc.whole);
    if (this.#offered.has(range)) return this.#offered.get(range);
    const { widest } = prefixLimits[range.role];
    const least = fittingPrefix(range);
    const pools = [...poolsFor(range).filter(isPrivate), ...spareSpace];
    const fit = (prefix: number): Cidr | undefined =>
      prefix < widest ? undefined : this.#space.firstFit(pools, prefix);
    return this.#offer(range, fit(Math.min(least, Math.max(widest, range.cidr?.prefix ?? least))) ?? fit(least));
  }

  /** A free block that is in none of the network's pools. */
  newPool(prefix: number): Cidr | undefined {
    const rest = this.#space.copy();
    for (const pool of Object.values(this.#vpc.pools).flat()) rest.claim(pool);
    const pool = rest.firstFit(spareSpace, prefix);
    if (pool) this.#space.claim(pool);
    return pool;
  }

  /** For a cluster's own VPC: a range that is large enough for each of its subnets to hold its peak. */
  #whole(present: Cidr): Cidr | undefined {
    const ranges = rangesOf(this.#vpc);
    const lacking = Math.max(0, ...ranges.map((range) => (range.cidr?.prefix ?? 0) - fittingPrefix(range)));
    const wider = blockAround(present.first, present.prefix - lacking);
    const space = new Space([...unusable, ...this.#vpc.obstacles.map(({ cidr }) => cidr)]);
    return isPrivate(wider) && space.isFree(wider) ? wider : space.firstFit(spareSpace, wider.prefix);
  }

  #offer(range: Range, cidr: Cidr | undefined): Cidr | undefined {
    if (cidr) this.#space.claim(cidr);
    this.#offered.set(range, cidr);
    return cidr;
  }
}

/** The edit that gives the range those addresses. */
export function editTo(range: Range, cidr: Cidr | undefined): string {
  if (!cidr) return "no free range is large enough: spread the clusters over more subnets or networks";
  const edit = range.written ? `use ${formatCidr(cidr)}` : `set ${pathText(range.at)} to ${formatCidr(cidr)}`;
  return range.origin === "existing" ? `${edit}, once the subnet's owner has changed it` : edit;
}
