import type { Choices } from "../../addresses/choices.ts";
import { error } from "../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../diagnostics/failure.ts";
import { oncePerRun } from "../../engine/run.ts";
import { type Fleet, sectionsOf } from "../../spec/fleet.ts";
import type { Resource } from "../../tofu/resource.ts";
import type { PlatformRuntime } from "../platform.ts";
import { settingsOf } from "./api/credentials.ts";
import { findProject, projectNumber } from "./api/projects.ts";
import { assemble } from "./assemble.ts";
import { checkExistingZones, zoneStatuses } from "./dns/live.ts";
import { zonesOf } from "./dns/zones.ts";
import { checkGcp, projectNotFound } from "./doctor.ts";
import { listClusters } from "./gke/api.ts";
import { readSources } from "./gke/settings/sources.ts";
import { withLeftovers } from "./leftovers/unit.ts";
import { adoptRanges, releaseChoices } from "./network/choices.ts";
import { layoutNetworks, type NetworkLayout } from "./network/layout.ts";
import type { LiveNetworks } from "./network/live.ts";
import { readNetworks } from "./network/read-live.ts";
import { withRetirement } from "./retiring.ts";
import type { GcpRun } from "./run.ts";
import { gcpSections } from "./schema.ts";
import type { GcpTenant } from "./tenant.ts";
import { gcpUnit } from "./unit.ts";

/** The layout that this run's plan is made from, once the survey has run. */
export const surveyOf: (run: GcpRun) => { layout?: NetworkLayout } = oncePerRun(() => ({}));

/** Changing it would replace every resource, and leave those of the old project unchecked. */
function assertSameProject({ fleet, applied }: GcpRun): void {
  const [before, now] = [applied, fleet].map((one) => one && sectionsOf(one, gcpSections).gcp?.project);
  if (!before || !now || before === now || applied?.clusters.size === 0) return;
  throw new KeelyardError(
    error("project-changed", `this environment was applied in ${before}, and now names ${now}`, {
      at: ["gcp", "project"],
      hint: `nothing can move between projects: destroy it in ${before} first, or declare another environment`,
    }),
  );
}

export interface GcpRuntime extends PlatformRuntime {
  /** All that the file declares, with the matching clusters left in the subnets and ranges that they have. */
  resourcesAdopting(matches: (name: string) => boolean): Promise<Resource[]>;
}

export function openGcp(run: GcpRun, tenants: readonly GcpTenant[]): GcpRuntime {
  assertSameProject(run);
  const { fleet, applied } = run;
  const settings = settingsOf(run);
  const client = run.client;
  const surveyed = surveyOf(run);
  let removingAll = false;
  let selected: readonly string[] = [];

  function look(number: string | undefined): Promise<LiveNetworks> {
    const regions = tenants.flatMap((tenant) => tenant.demands(fleet)).map(({ region }) => region);
    return readNetworks(client, {
      fleet,
      applied,
      regions,
      mark: run.mark,
      projectNumber: number,
    });
  }

  function layOut(of: Fleet, chosen: Choices, live?: LiveNetworks): NetworkLayout {
    const demands = tenants.flatMap((tenant) => tenant.demands(of));
    return layoutNetworks(of, demands, chosen, live);
  }

  async function resourcesWithout(gone: readonly string[], withResets = true): Promise<Resource[]> {
    const rest = { ...fleet, clusters: new Map([...fleet.clusters].filter(([name]) => !gone.includes(name))) };
    const number = await projectNumber(run);
    const layout = surveyed.layout ?? layOut(rest, run.choices, await look(number));
    // Only the grants on zones wait for the identity pool.
    const live = zonesOf(fleet).size > 0 ? await listClusters(client, settings.project) : [];
    const hasIdentityPool = live.some(
      (one) => one.workloadIdentityConfig?.workloadPool && ["RUNNING", "RECONCILING"].includes(one.status),
    );
    const scene = { selected, hasIdentityPool };
    const sources = withResets ? await readSources(run) : {};
    return assemble({ ...sources, fleet: rest, mark: run.mark, projectNumber: number, layout, tenants, scene });
  }

  async function resourcesAdopting(matches: (name: string) => boolean): Promise<Resource[]> {
    const live = await look(await projectNumber(run));
    const names = [...fleet.clusters.keys()].filter(matches);
    surveyed.layout = layOut(fleet, adoptRanges(run.choices, layOut(fleet, run.choices, live), names, live), live);
    return resourcesWithout([]);
  }

  return {
    async survey(chosen) {
      const number = await projectNumber(run);
      if (!number && !settings.create) throw new KeelyardError(projectNotFound(settings.project));
      const layout = layOut(fleet, chosen, await look(number));
      surveyed.layout = layout;
      return { ...layout, diagnostics: [...layout.diagnostics, ...(await checkExistingZones(run))] };
    },
    async units() {
      const everyCluster = [...(applied?.clusters.values() ?? []), ...fleet.clusters.values()];
      const own = everyCluster.filter(({ platform }) => tenants.some((tenant) => tenant.platform === platform));
      const clusters = [...new Set(own.map(({ name }) => name))];
      const unit = withLeftovers(run, gcpUnit(run, { tenants, clusters, resourcesWithout }));
      return withRetirement(run, {
        ...unit,
        plan(goal) {
          removingAll = goal.shared === "remove";
          selected = goal.present;
          return unit.plan(goal);
        },
      });
    },
    async finish() {
      const live = await look((await findProject(client, settings.project))?.projectNumber);
      const layout = removingAll ? undefined : (surveyed.layout ?? layOut(fleet, run.choices, live));
      await run.updateRecord((record) => {
        record.choices = releaseChoices(record.choices, layout, live);
      });
    },
    async status() {
      const addresses = `https://console.cloud.google.com/networking/addresses/list?project=${settings.project}`;
      return {
        clusters: [],
        shared: [{ kind: "project", name: settings.project, outputs: { addresses } }, ...(await zoneStatuses(run))],
      };
    },
    resourcesAdopting,
    markIds: async () => (await import("./adoption/marks.ts")).markIds(run),
    async adopt(request) {
      const { adopt } = await import("./adoption/adopt.ts");
      const adoption = await adopt(run, request, tenants, (asked) =>
        asked === run ? resourcesAdopting(request.matches) : openGcp(asked, tenants).resourcesAdopting(request.matches),
      );
      return { ...adoption, choices: surveyed.layout?.choices ?? {} };
    },
    export: async () => (await import("./export/export.ts")).exportRoot(run, await resourcesWithout([], false)),
    doctor: () => checkGcp(run, () => resourcesWithout([], false)),
  };
}
