import { formatCidr, prefixFor, sizeOfPrefix } from "../../../addresses/cidr.ts";
import { allocate, Space } from "../../../addresses/space.ts";
import { sum } from "../../../base/collections.ts";
import { figure } from "../../../base/numbers.ts";
import { type Diagnostic, error } from "../../../diagnostics/diagnostic.ts";
import { listNames } from "../../../spec/names.ts";
import { pathText } from "../../../spec/wording.ts";
import { unusable } from "./address-classes.ts";
import type { Advice } from "./advice.ts";
import { poolRoles, poolsFor, type Range, rangesOf, type Vpc } from "./model.ts";
import { allocatedPrefix } from "./sizing.ts";

function unallocated(vpc: Vpc): Range[] {
  return rangesOf(vpc).filter(({ cidr, origin }) => !cidr && origin === "allocated");
}

/** Gives addresses to each range that has none, and returns what is free afterwards. */
export function allocateRanges(vpc: Vpc): Space {
  const ranges = rangesOf(vpc);
  const space = new Space([...unusable, ...[...vpc.obstacles, ...ranges].flatMap(({ cidr }) => cidr ?? [])]);
  const growing = ranges.flatMap(({ cidr, role, origin }) =>
    cidr && role === "nodes" && origin === "allocated" ? [{ range: cidr, pools: vpc.pools.nodes }] : [],
  );
  const requests = unallocated(vpc).map((range) => ({
    range,
    prefix: allocatedPrefix(range),
    pools: poolsFor(range),
    grows: range.role === "nodes",
  }));
  for (const [{ range }, cidr] of allocate(space, requests, growing)) range.cidr = cidr;
  return space;
}

/** One error for each role whose pools had no room. */
export function* checkExhaustion(vpc: Vpc, advice: Advice): Generator<Diagnostic> {
  for (const role of poolRoles) {
    const pools = vpc.pools[role];
    const left = unallocated(vpc).filter((range) => poolsFor(range) === pools);
    if (left.length === 0) continue;
    const at = [...vpc.at, "pools", role];
    const addresses = sum(left, (range) => sizeOfPrefix(allocatedPrefix(range)));
    const extra = advice.newPool(prefixFor(addresses));
    const names = listNames(
      left.map((range) => `${range.subnet.owner ?? range.subnet.name} (a /${allocatedPrefix(range)})`),
    );
    const ways = [
      extra
        ? `set ${pathText(at)} to [${[...pools, extra].map(formatCidr).join(", ")}]`
        : "move some clusters to another network",
      ...(role === "pods" ? ["lower maxPodsPerNode"] : []),
      ...(role === "services" ? ["delete pools.services, and GKE provides the ranges of new clusters"] : []),
    ];
    yield error("pool-exhausted", `the ${role.slice(0, -1)} pools of ${vpc.name} have no room for ${names}`, {
      at,
      notes: [`${figure(addresses)} more addresses are needed than ${listNames(pools.map(formatCidr))} can give`],
      hint: ways.join("; or "),
    });
  }
}
