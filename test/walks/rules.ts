import type { Json } from "../support/sandbox.ts";
import {
  approvalsIn,
  changedFiles,
  cloudWrites,
  errorsOf,
  isDisturbed,
  type Model,
  missingFrom,
  type Run,
} from "./model.ts";
import { type Loss, labelOf, type Platform, type Thing } from "./platform.ts";
import type { Stored } from "./site.ts";

export class Violation extends Error {
  readonly rule: number;

  constructor(rule: number, message: string) {
    super(`rule ${rule}: ${message}`);
    this.rule = rule;
  }
}

export interface Judge {
  platform: Platform;
  model: Model;
  /** Counts a case that a rule had to judge, and throws if it has a fault. */
  rule(number: number, fault: string | false | undefined): void;
}

export const refusals = ["delete-not-allowed", "protected", "not-approved"];

const lastOf = (run: Run) => run.frames[run.frames.length - 1];

/** The names that approve this loss. `removed` stands only for what has left the file, and an entry counts once. */
function namesFor(thing: Thing, run: Run, { platform, model }: Judge): string[] {
  const unspent = approvalsIn(run.file).filter((entry) => !model.spent.has(entry));
  const stays = platform.wanted(run.file).includes(labelOf(thing));
  const fromFile = unspent
    .map((entry) => entry.split(" "))
    .filter(([key, name]) => key === "replaced" || !stays || !platform.declares(run.file, name))
    .map(([, name]) => name);
  return [...(run.allowDelete ?? []), ...fromFile].filter((name) => ["*", thing.guard, thing.cluster].includes(name));
}

function needsName(thing: Thing, run: Run, { platform, model }: Judge): boolean {
  if (!thing.guard || !model.worked.has(thing.id)) return false;
  if (thing.kind === "worker") return run.verb === "destroy" || !platform.declares(run.file, thing.guard);
  if (thing.kind === "account") return (model.users.get(thing.id) ?? []).some((user) => model.established.has(user));
  if (thing.kind === "address") return model.established.has(String(thing.cluster));
  return true;
}

/** Whether the thing's whole cluster is on its way out, if only to be made again. */
function clusterGoes({ cluster }: Thing, run: Run, { platform, model }: Judge): boolean {
  const whole = run.frames[0].find(({ kind, name }) => kind === "cluster" && name === cluster);
  if (cluster === undefined || (whole && model.foreign.has(whole.id))) return false;
  if (run.verb === "destroy" || !run.file.clusters[cluster]) return !run.only || run.only === cluster;
  return platform.mustReplace(run.file, cluster, run.worldBefore);
}

function guardedUnlessHarmless({ thing }: Loss, run: Run, judge: Judge): void {
  if (!needsName(thing, run, judge)) return;
  judge.rule(1, namesFor(thing, run, judge).length === 0 && `${labelOf(thing)} went without its name`);
}

function nothingGoesInUse({ thing, left }: Loss, run: Run, judge: Judge): void {
  if (!run.frames.some((frame) => frame.some(({ uses }) => uses?.includes(thing.id)))) return;
  const stays = ({ id }: Thing) => judge.model.worked.has(id) && lastOf(run).some((other) => other.id === id);
  const user = left.find((each) => each.uses?.includes(thing.id) && stays(each) && !clusterGoes(each, run, judge));
  judge.rule(2, user && `${labelOf(thing)} went while ${labelOf(user)} used it`);
}

function isProtected(cluster: string | undefined, run: Run, model: Model): boolean {
  return cluster !== undefined && (model.protected.has(cluster) || run.file.clusters[cluster]?.protect === true);
}

function protectHolds({ thing }: Loss, run: Run, judge: Judge): void {
  if (!thing.protection || !isProtected(thing.cluster, run, judge.model) || !needsName(thing, run, judge)) return;
  const isAllowed = thing.protection === "exact name" && namesFor(thing, run, judge).includes(String(thing.guard));
  judge.rule(3, !isAllowed && `${labelOf(thing)} went although ${thing.cluster} is protected`);
}

function othersThingsStay({ thing }: Loss, run: Run, judge: Judge): void {
  const { platform, model } = judge;
  const isTakenBack = platform.wanted(run.file).includes(labelOf(thing));
  if (platform.existing(run.file).includes(labelOf(thing)) || (model.released.has(thing.id) && !isTakenBack)) {
    judge.rule(4, `${labelOf(thing)} was deleted after it turned existing`);
  }
  if (model.foreign.has(thing.id)) judge.rule(7, `${labelOf(thing)}, which someone else added, was removed`);
}

function newBeforeOld(loss: Loss, run: Run, judge: Judge): void {
  const { thing } = loss;
  const wasServing = run.frames.some((frame) => frame.some(({ id, healthy }) => id === thing.id && healthy));
  if (!wasServing || !judge.model.worked.has(thing.id) || clusterGoes(thing, run, judge)) return;
  const gaps = judge.platform.gaps(loss, run.file);
  if (gaps) judge.rule(6, gaps.length > 0 && `${labelOf(thing)} went before this was healthy: ${gaps.join(", ")}`);
}

const rulesOfLoss = [protectHolds, guardedUnlessHarmless, othersThingsStay, nothingGoesInUse, newBeforeOld];

/** Goes through the run change by change, judges each loss, and gives what was lost. */
function judgeLosses(run: Run, judge: Judge): Thing[] {
  const { model } = judge;
  model.noteUsers(run.frames[0]);
  return run.frames.slice(1).flatMap((left, index) => {
    const before = run.frames[index];
    const lost = missingFrom(left, before);
    for (const thing of lost.filter(({ partOf }) => !lost.some(({ id }) => id === partOf))) {
      for (const rule of rulesOfLoss) rule({ thing, left }, run, judge);
    }
    model.advance(before, left, "keelyard");
    return lost;
  });
}

/** What the same pools and VMs use before and after a run is still there at its end. */
function whatIsUsedStays(run: Run, judge: Judge): void {
  if (cloudWrites(run).length === 0) return;
  const gone = missingFrom(lastOf(run), run.frames[0]);
  const users = lastOf(run).filter((each) => each.healthy && each.uses && !clusterGoes(each, run, judge));
  if (users.length === 0) return;
  const usedBefore = (user: Thing) => run.frames[0].find(({ id }) => id === user.id)?.uses ?? [];
  const lost = gone.find(({ id }) => users.some((user) => user.uses?.includes(id) && usedBefore(user).includes(id)));
  judge.rule(2, lost && `${labelOf(lost)} is gone, and is still used`);
}

/** Where each record and each of OpenTofu's states lies, and whether it can be read without a passphrase. */
export function keepingOf(stored: Stored): string[] {
  const kept = Object.entries(stored).flatMap(([name, content]) => {
    const [, folder] = /^(.*)\/(record\.json|tofu\/.*\.tfstate)$/.exec(name) ?? [];
    if (!folder || /"movedTo"/.test(content)) return [];
    const place = folder.startsWith("gs://") ? folder.split("/").slice(0, -2).join("/") : "local";
    return `${place}, ${/"(apiVersion|resources)"/.test(content) ? "in clear" : "encrypted"}`;
  });
  return [...new Set(kept)].sort();
}

function isGoodReason(error: Json, run: Run, { platform }: Judge): boolean {
  if ([...refusals, ...platform.rejections].includes(error.code)) return true;
  return !!platform.isTrueError?.(error, run.world, run.file);
}

function noApprovalNoWrite(run: Run, judge: Judge): void {
  const isTurnedDown = errorsOf(run).some((error) => isGoodReason(error, run, judge));
  if (isTurnedDown || !run.yes) {
    // An apply with nothing to ask about is not declined, and may bring its record up to date.
    const mayNote = run.verb === "apply" && run.result?.ok;
    const written = [
      ...cloudWrites(run).map(({ id, target }) => `${id} ${target}`),
      ...(mayNote ? [] : changedFiles(run)),
    ];
    judge.rule(5, written.length > 0 && `a run without approval wrote ${written.join(", ")}`);
  }
  const [before, after] = [keepingOf(run.storedBefore), keepingOf(run.stored)];
  // Deleting the old copy that an approved move has left behind is no move.
  if (run.result?.ok && before.length > 0 && after.some((keeping) => !before.includes(keeping))) {
    const isShown = run.result.changes?.some(({ type }: Json) => type === "keelyard_state");
    judge.rule(
      5,
      !isShown && `the state went from "${before.join("; ")}" to "${after.join("; ")}" without a line in the plan`,
    );
  }
}

/** A run that nothing disturbed either succeeds, or is turned down for a reason that the manual gives. */
function endsForGoodReason(run: Run, judge: Judge): void {
  if (/^\s+at .+:\d+:\d+/m.test(run.stderr)) judge.rule(7, `a stack trace was printed:\n${run.stderr}`);
  if (isDisturbed(run)) return;
  if (!run.result) judge.rule(7, `the command gave no result:\n${run.stderr}`);
  const error = errorsOf(run).find((each) => !isGoodReason(each, run, judge));
  if (error)
    judge.rule(7, `the command failed with ${error.code}: ${[error.message, ...(error.notes ?? [])].join("\n")}`);
}

function protectionCanBeLifted(run: Run, judge: Judge): void {
  for (const { cluster } of errorsOf(run).filter(({ code }) => code === "protected")) {
    const mayBe = judge.model.perhapsProtected.has(cluster) || isProtected(cluster, run, judge.model);
    judge.rule(3, !mayBe && `${cluster} was refused as protected, although its protection has been lifted`);
  }
}

function releasedLeavesState(run: Run, judge: Judge): void {
  if (run.verb !== "apply" || !run.result?.ok || run.only) return;
  const types: Record<string, string> = {
    network: "google_compute_network",
    subnet: "google_compute_subnetwork",
    zone: "google_dns_managed_zone",
    account: "google_service_account",
  };
  const managed = Object.entries(run.stored)
    .filter(([name]) => name.endsWith(".tfstate"))
    .flatMap(([, content]) => JSON.parse(content).resources ?? [])
    .filter(({ mode }) => mode === "managed")
    .flatMap(({ type, instances }) =>
      instances.map(({ attributes }: Json) => `${type} ${attributes.account_id ?? attributes.name}`),
    );
  for (const thing of lastOf(run).filter(({ id }) => judge.model.released.has(id) && !judge.model.foreign.has(id))) {
    judge.rule(4, managed.includes(`${types[thing.kind]} ${thing.name}`) && `${labelOf(thing)} is still in the state`);
  }
}

/** Judges all that one command did, and brings the model up to date. */
export function judgeRun(run: Run, judge: Judge): void {
  const lost = judgeLosses(run, judge);
  whatIsUsedStays(run, judge);
  noApprovalNoWrite(run, judge);
  endsForGoodReason(run, judge);
  protectionCanBeLifted(run, judge);
  judge.model.conclude(run, judge.platform, lost);
  releasedLeavesState(run, judge);
}
