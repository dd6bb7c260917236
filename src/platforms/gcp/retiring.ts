import pLimit from "p-limit";
import { type Diagnostic, hasErrors } from "../../diagnostics/diagnostic.ts";
import { diagnosticsOf, KeelyardError } from "../../diagnostics/failure.ts";
import type { Change } from "../../engine/change.ts";
import { oncePerRun } from "../../engine/run.ts";
import type { Goal, Outcome, Pass, Unit, UnitPlan } from "../../engine/unit.ts";
import { ancestorsOf } from "../../tofu/ledger.ts";
import { addressOf } from "../../tofu/resource.ts";
import { emptyZone, foreseeObjection, planRecordRemoval, recordsType, removeRecords } from "./dns/retirement.ts";
import { type ZonePlace, zonePath, zonesOf } from "./dns/zones.ts";
import type { GcpRun } from "./run.ts";
import type { RootUnit } from "./unit.ts";

/** The unit of a GKE cluster's add-ons. */
export const gkeAddonsId = "addons/gke";
const cleanupId = "gcp/cleanup";

const latest = oncePerRun((): { plan?: Promise<UnitPlan> } => ({}));

/** The root's planned changes, for a unit that is planned beside it. None if its plan fails. */
export async function rootChanges(run: GcpRun): Promise<Change[]> {
  return (await latest(run).plan?.catch(() => undefined))?.changes ?? [];
}

function endsZone({ type, action }: Change): boolean {
  return type === "google_dns_managed_zone" && (action === "delete" || action === "replace");
}

/**
 * The root as two units, since OpenTofu knows nothing of what runs in a cluster. An ingress's address and a DNS zone
 * can go only after the add-ons that use them, and a cluster's records only after the cluster.
 */
export function withRetirement(run: GcpRun, inner: RootUnit): Unit[] {
  // Where a pass has only shared changes, nothing else orders the two.
  const inTurn = pLimit(1);
  let goal: Goal;

  function placeOf(zone: Change): ZonePlace {
    const { project = "", name = zone.name } = inner.root().recorded.get(addressOf(zone))?.known ?? {};
    return { project, name };
  }

  /** The deletions of these, and of what they stand on: a private zone's networks, an address's subnets. */
  function withGround(these: readonly Change[], changes: readonly Change[]): Change[] {
    const { recorded } = inner.root();
    const bound = these.flatMap((change) => {
      const entry = recorded.get(addressOf(change));
      return entry ? [entry.address, ...ancestorsOf(entry, recorded)] : [];
    });
    return changes.filter((change) => change.action === "delete" && bound.includes(addressOf(change)));
  }

  async function plan(): Promise<UnitPlan> {
    const planned = await inner.plan(goal);
    const diagnostics = [...planned.diagnostics];
    const handedOver = [...zonesOf(run.fleet).values()].filter(({ existing }) => existing).map(zonePath);
    const staying: Change[] = [];
    for (const zone of planned.changes.filter(endsZone)) {
      const isTheirs = zone.action === "delete" && handedOver.includes(zonePath(placeOf(zone)));
      const objection = isTheirs ? undefined : await foreseeObjection(run, placeOf(zone), zone, goal.absent);
      if (objection) diagnostics.push(objection);
      if (objection || isTheirs) staying.push(zone);
    }
    const kept = withGround(staying, planned.changes);
    const changes = planned.changes.filter((change) => !kept.includes(change));
    const addresses = changes.filter(
      ({ type, action, cluster = "" }) =>
        action === "delete" && /_address$/.test(type) && goal.present.includes(cluster),
    );
    const late =
      goal.shared === "remove"
        ? []
        : withGround(
            [...changes.filter(endsZone), ...addresses],
            changes.filter(({ cluster = "" }) => !goal.absent.includes(cluster)),
          );
    return {
      ...planned,
      diagnostics,
      changes: [
        ...changes.map((change) => (late.includes(change) ? { ...change, unit: cleanupId } : change)),
        ...(await planRecordRemoval(run, inner.id, goal.absent)),
      ],
    };
  }

  /** Empties the zones among these changes, then makes all but those of a zone that must stay after all. */
  async function finish(pass: Pass, direction: "apply" | "destroy"): Promise<Outcome[]> {
    const [staying, diagnostics]: [Change[], Diagnostic[]] = [[], []];
    for (const zone of pass.changes.filter(endsZone)) {
      const objection = await emptyZone(run, placeOf(zone), zone);
      if (!objection) continue;
      staying.push(zone);
      diagnostics.push(objection);
    }
    if (hasErrors(diagnostics)) throw new KeelyardError(diagnostics);
    const kept = withGround(staying, pass.changes);
    const outcomes = await inner[direction]({
      ...pass,
      changes: pass.changes.filter((change) => !kept.includes(change)),
    });
    return diagnostics.length > 0 ? [...outcomes, { ok: true, diagnostics }] : outcomes;
  }

  async function destroy(pass: Pass): Promise<Outcome[]> {
    const last = withGround(pass.changes.filter(endsZone), pass.changes);
    const first = pass.changes.filter((change) => change.type !== recordsType && !last.includes(change));
    const outcomes = await inner.destroy({ ...pass, changes: first });
    const failed = outcomes.filter(({ ok }) => !ok);
    const gone = pass.clusters.filter((name) => !failed.some(({ cluster }) => cluster === name));
    const diagnostics = await removeRecords(run, gone).then((): Diagnostic[] => [], diagnosticsOf);
    const ok = diagnostics.length === 0;
    const all = [...failed, ...gone.map((cluster) => ({ cluster, ok, diagnostics }))];
    if (last.length === 0 || failed.length > 0 || !ok) return all;
    // A whole plan also takes out of state what is only abandoned.
    await inner.plan(goal);
    return [...all, ...(await finish({ ...pass, clusters: [], changes: last }, "destroy"))];
  }

  function cleanUp({ clusters, changes, confirm }: Pass): Promise<Outcome[]> {
    const approved = changes.map(addressOf);
    const asListed = (change: Change): Change =>
      approved.includes(addressOf(change)) ? { ...change, unit: cleanupId } : change;
    return finish({ clusters, changes, confirm: (found) => confirm(found.map(asListed)) }, "apply");
  }

  return [
    {
      ...inner,
      plan(asked: Goal): Promise<UnitPlan> {
        goal = asked;
        const planning = plan();
        latest(run).plan = planning;
        return planning;
      },
      apply: (pass) => inTurn(finish, pass, "apply"),
      destroy,
    },
    {
      id: cleanupId,
      clusters: inner.clusters,
      needs: () => [inner.id, gkeAddonsId],
      plan: async () => ({ changes: [], diagnostics: [] }),
      apply: (pass) => inTurn(cleanUp, pass),
      destroy: async () => [],
    },
  ];
}
