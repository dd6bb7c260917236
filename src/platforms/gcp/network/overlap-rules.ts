import { type Cidr, compareCidrs, formatCidr, overlaps } from "../../../addresses/cidr.ts";
import { type Diagnostic, error, warning } from "../../../diagnostics/diagnostic.ts";
import { type Advice, editTo } from "./advice.ts";
import { describeRange, keyOf, type Obstacle, pathOf, type Range, rangesOf, type Vpc } from "./model.ts";

type Block = Obstacle | (Range & { cidr: Cidr });

function isRange(block: Block): block is Range & { cidr: Cidr } {
  return "role" in block;
}

function describe(block: Block): string {
  const cidr = formatCidr(block.cidr);
  if (isRange(block)) return `${describeRange(block)} (${cidr})`;
  const what = { reserved: "the reserved block ", foreign: "the existing subnet ", leaving: "", outside: "" };
  return `${what[block.kind]}${block.name} (${cidr})`;
}

/** An overlap is reported at the block that is easier to move. */
function costToMove(block: Block): number {
  if (!isRange(block)) return 4;
  if (block.live || block.origin === "existing") return 3;
  if (block.origin === "allocated") return 2;
  return block.role === "controlPlane" ? 0 : 1;
}

function overlapWithOutside(range: Range & { cidr: Cidr }, other: Obstacle): Diagnostic | undefined {
  if (!other.outside) return undefined;
  const { cluster, at } = other.outside;
  const message = `${describe(other)} overlaps ${describe(range)}`;
  const hint = `give ${other.name} a range that the network does not use`;
  return range.loads.some((load) => load.cluster === cluster)
    ? error("range-overlap", message, { at, hint })
    : warning("range-overlap", `${message}, which ${cluster} could not reach`, { at, hint });
}

function overlapProblem(range: Range & { cidr: Cidr }, other: Block, advice: Advice): Diagnostic | undefined {
  const at = pathOf(range);
  const message = `${describe(range)} overlaps ${describe(other)}`;
  if (!isRange(other)) {
    if (other.kind === "outside") return overlapWithOutside(range, other);
    // A subnet may reuse its own former ranges, and `reserved` may cover the subnets of other teams.
    if (other.subnet === range.subnet.name || (other.kind === "reserved" && range.origin === "existing"))
      return undefined;
    if (other.kind === "leaving" && range.written) {
      const hint = `${editTo(range, advice.elsewhere(range))}; or apply the removal first, and use the range afterwards`;
      return error("range-overlap", `${message}, which is not deleted yet`, { at, hint });
    }
    if (other.kind === "reserved" && range.live) {
      return error("range-overlap", message, { at, hint: `the subnet exists, so take its range out of ${other.name}` });
    }
  }
  if (range.origin !== "allocated")
    return error("range-overlap", message, { at, hint: editTo(range, advice.elsewhere(range)) });
  const keys = [range, other].flatMap((one) => (isRange(one) && one.origin === "allocated" ? [keyOf(one.subnet)] : []));
  const [first, second = first] = keys;
  return error("lock-overlap", message, {
    at,
    notes: first === second ? undefined : ["two branches that each add a cluster choose the same range"],
    hint:
      first === second
        ? `if ${first} was never applied, delete its line from the lock file; otherwise change the other range`
        : `delete the line of ${first} or of ${second} from the lock file, whichever was never applied: it then gets a new range`,
  });
}

/** One problem for each range that overlaps something. It adds those ranges to `faulty`. */
export function* checkOverlaps(vpc: Vpc, advice: Advice, faulty: Set<Range>): Generator<Diagnostic> {
  const ranges = rangesOf(vpc).filter((range): range is Range & { cidr: Cidr } => Boolean(range.cidr));
  const blocks = [...vpc.obstacles, ...ranges].sort((one, other) => compareCidrs(one.cidr, other.cidr));
  // Two blocks overlap only if one contains the other. `around` is the stack of blocks that contain the present one.
  const around: Block[] = [];
  for (const block of blocks) {
    while (around.length > 0 && !overlaps((around.at(-1) ?? block).cidr, block.cidr)) around.pop();
    for (const outer of around) {
      const [blamed, other] = costToMove(outer) < costToMove(block) ? [outer, block] : [block, outer];
      if (!isRange(blamed) || faulty.has(blamed)) continue;
      const problem = overlapProblem(blamed, other, advice);
      if (!problem) continue;
      if (problem.severity === "error") faulty.add(blamed);
      yield problem;
    }
    if (!(isRange(block) && faulty.has(block))) around.push(block);
  }
}
