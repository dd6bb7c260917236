import { type Cidr, contains, formatCidr, overlaps } from "../../../addresses/cidr.ts";
import { type Diagnostic, error, warning } from "../../../diagnostics/diagnostic.ts";
import { autoModeBlock, dockerBridge, isPrivate, whyForbidden } from "./address-classes.ts";
import { type Advice, editTo } from "./advice.ts";
import { describeRange, keyOf, pathOf, poolRoles, poolsFor, type Range, type Vpc } from "./model.ts";
import { prefixLimits } from "./sizing.ts";

function whyDiscouraged(cidr: Cidr): string | undefined {
  if (!isPrivate(cidr)) return "is public space, so the network could not reach its real owners";
  if (overlaps(cidr, autoModeBlock))
    return "overlaps 10.128.0.0/9, so the network could not peer with an auto-mode one";
  return undefined;
}

function sizeRule({ role, subnet, field, loads }: Range, { prefix }: Cidr): string | undefined {
  // GKE's limits do not apply to an added pod range that no pool uses.
  const { narrowest } = prefixLimits[role === "pods" && field !== "pods" && loads.length === 0 ? "nodes" : role];
  // Only GKE stops at a /9. VPC itself goes to a /4.
  const widest = role === "nodes" && subnet.users.length === 0 ? 4 : prefixLimits[role].widest;
  if (prefix >= widest && prefix <= narrowest) return undefined;
  if (widest === narrowest) return `must be a /${widest}`;
  return prefix > narrowest ? `must be a /${narrowest} or larger` : `must be a /${widest} or smaller`;
}

/** What is wrong with one range, whatever its neighbours and its clusters. */
export function checkRange(range: Range, advice: Advice): Diagnostic | undefined {
  const { cidr, role, origin } = range;
  if (!cidr) return undefined;
  const at = pathOf(range);
  const about = (rest: string): string => `${describeRange(range)}, ${formatCidr(cidr)}, ${rest}`;
  const move = (): string => editTo(range, advice.elsewhere(range));
  const docker = overlaps(cidr, dockerBridge)
    ? "overlaps 172.17.0.0/16, which Docker's bridge uses on nodes"
    : undefined;
  const forbidden = whyForbidden(cidr) ?? (role === "controlPlane" ? docker : undefined);
  if (forbidden) return error("range-forbidden", about(forbidden), { at, hint: move() });
  const size = sizeRule(range, cidr);
  if (size) {
    const hint = editTo(range, advice.widened(range) ?? advice.elsewhere(range));
    return error("range-size", about(size), { at, hint });
  }
  const adopted = (): boolean => range.subnet.users.some(({ ranges }) => ranges);
  if (origin === "allocated" && !range.live && !adopted() && !poolsFor(range).some((pool) => contains(pool, cidr))) {
    return warning("lock-outside-pools", about("is in the lock file, and in none of the network's pools"), {
      at,
      hint: `if it is meant, write it in the fleet file; if it was never applied, delete ${keyOf(range.subnet)} from the lock file`,
    });
  }
  const discouraged = origin === "written" && (docker ?? whyDiscouraged(cidr));
  return discouraged ? warning("range-discouraged", about(discouraged), { at, hint: move() }) : undefined;
}

export function* checkPools(vpc: Vpc): Generator<Diagnostic> {
  for (const role of poolRoles) {
    if (!vpc.spec?.pools[role]) continue;
    for (const [index, pool] of vpc.pools[role].entries()) {
      const at = [...vpc.at, "pools", role, index];
      const hint = "use a part of 10.0.0.0/9, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10 or 240.0.0.0/4";
      // The allocator steps over what is forbidden within a private block, such as the broadcast address.
      const forbidden = isPrivate(pool) ? undefined : whyForbidden(pool);
      const discouraged = contains(pool, autoModeBlock) && isPrivate(pool) ? undefined : whyDiscouraged(pool);
      if (forbidden) yield error("range-forbidden", `the pool ${formatCidr(pool)} ${forbidden}`, { at, hint });
      else if (discouraged)
        yield warning("range-discouraged", `the pool ${formatCidr(pool)} ${discouraged}`, { at, hint });
    }
  }
}
