import { hasErrors } from "../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../diagnostics/failure.ts";
import { type Change, clustersIn } from "../../engine/change.ts";
import type { Budget, Confirm, Outcome, Work } from "../../engine/plan.ts";
import { runStep } from "../../engine/step.ts";
import { listNames } from "../../spec/names.ts";
import { addressOf, type Resource } from "../../tofu/resource.ts";
import type { Root } from "../../tofu/root.ts";
import { removeRecords } from "./dns/retirement.ts";
import { deletingFirstPools } from "./gke/delete-first-pools.ts";
import { clearPoolLabels } from "./gke/pool-labels.ts";
import type { Preflight } from "./gke/versions.ts";
import { writeBudgetOf } from "./gke/write-quota.ts";
import { emptyZones, keepWhatIsUsed } from "./in-use.ts";
import type { SweepPlan } from "./leftovers/plan.ts";
import { lastPart } from "./names.ts";
import { despitePropagation, Novelties } from "./propagation.ts";
import { gcpUnit } from "./root.ts";
import type { GcpRun } from "./run.ts";

function succeeded(changes: readonly Change[]): Outcome[] {
  return clustersIn(changes).map((cluster) => ({ cluster, ok: true, diagnostics: [] }));
}

/** The kinds of work that the stages do on the environment's root. */
export class RootWork {
  readonly run: GcpRun;
  readonly #root: Root;
  readonly #heldSubnets: readonly Resource[];
  readonly #budget: Budget;
  readonly #novelties = new Novelties();

  constructor(run: GcpRun, root: Root, heldSubnets: readonly Resource[]) {
    this.run = run;
    this.#root = root;
    this.#heldSubnets = heldSubnets;
    this.#budget = writeBudgetOf(run);
  }

  /** Work that writes to GKE, within its quota. */
  of(title: string, changes: Change[], run: Work["run"]): Work {
    return { title, unit: gcpUnit, changes, budget: this.#budget, run };
  }

  /** Has OpenTofu make these changes. A subnet that they depend on keeps its old ranges meanwhile. */
  async apply(due: readonly Change[], confirm: Confirm, interim: readonly Resource[] = []): Promise<Outcome[]> {
    const outcomes = await deletingFirstPools(this.run, due, (onMade) =>
      despitePropagation(this.run, this.#novelties, due, async (changes, isRepeat) => {
        if (isRepeat) await this.#root.recover();
        return this.#root.apply(changes, confirm, { interim: [...this.#heldSubnets, ...interim], onMade });
      }),
    );
    const apis = due.filter(({ type, action }) => type === "google_project_service" && action === "create");
    if (outcomes.every(({ ok, cluster }) => ok || cluster !== undefined)) {
      for (const { name } of apis) this.run.client.expectApi(lastPart(name));
    }
    return outcomes;
  }

  release(changes: Change[]): Work {
    return this.of("release what is no longer the fleet's", changes, async (due) => {
      const step = { unit: gcpUnit, step: `releasing ${listNames(due.map(({ name }) => name))}` };
      await runStep(this.run, step, () => this.#root.release(due.map(addressOf)));
      return succeeded(due);
    });
  }

  /** Makes only the project and its APIs, so that the checks that need them come before anything that costs. */
  enableApis(changes: Change[], askAgain: (() => Promise<Preflight>) | undefined): Work {
    return this.of("enable APIs", changes, async (due, confirm) => {
      const outcomes = await this.apply(due, confirm);
      if (!askAgain || outcomes.some(({ ok }) => !ok)) return outcomes;
      const { diagnostics } = await askAgain();
      if (hasErrors(diagnostics)) throw new KeelyardError(diagnostics);
      return [...outcomes, { ok: true, diagnostics }];
    });
  }

  applyRoot(changes: Change[], interim: readonly Resource[]): Work {
    const work = this.of("apply the root", changes, async (due, confirm) => {
      if (await clearPoolLabels(this.run, due)) this.#root.discardPlan();
      const objections = await emptyZones(this.run, this.#root, due);
      if (objections.size > 0) throw new KeelyardError([...objections.values()]);
      return this.apply(due, confirm, interim);
    });
    return { ...work, makesReady: true };
  }

  /** GKE taints a new pool that has GPUs only if the cluster has a pool without any by then. */
  createGpuPools(changes: Change[], interim: readonly Resource[]): Work {
    return this.of("create GPU pools", changes, (due, confirm) => this.apply(due, confirm, interim));
  }

  shrinkSubnets(changes: Change[]): Work {
    const work = this.of("take unused ranges from subnets", changes, (due, confirm) => this.#root.apply(due, confirm));
    return { ...work, cleansUp: true };
  }

  deleteUnused(title: string, changes: Change[]): Work {
    return { ...this.of(title, changes, (due, confirm) => this.#deleteUnlessUsed(due, confirm)), cleansUp: true };
  }

  deleteClusters(changes: Change[], beforeDeletion: SweepPlan["beforeDeletion"]): Work {
    return this.of("delete clusters", changes, async (due, confirm) => {
      await beforeDeletion(clustersIn(due), confirm);
      return this.#deleteUnlessUsed(due, confirm);
    });
  }

  /** It follows the clusters, since an external-dns that still runs would put its records back. */
  deleteRecords(changes: Change[]): Work {
    return this.of("delete DNS records", changes, async (due) => {
      await removeRecords(this.run, clustersIn(due));
      return succeeded(due);
    });
  }

  /** The plan may be hours old, so what is in use is judged again at the last moment. */
  async #deleteUnlessUsed(due: readonly Change[], confirm: Confirm): Promise<Outcome[]> {
    const { changes, diagnostics, kept } = await keepWhatIsUsed(this.run, this.#root, due);
    const outcomes = await this.apply(changes, confirm);
    const untouched = due.filter((change) => !outcomes.some(({ cluster }) => cluster === change.cluster));
    return [...outcomes, ...succeeded(untouched), { ok: true, diagnostics, kept }];
  }
}
