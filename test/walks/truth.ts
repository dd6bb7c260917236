import type { Json } from "../support/sandbox.ts";
import { cloudWrites, type Run } from "./model.ts";
import { flatten, labelOf, type Settings, type Thing, type World } from "./platform.ts";
import { type Judge, keepingOf } from "./rules.ts";

/** The kinds that `Platform.wanted` lists. The others follow from them, and are compared with a first apply. */
const listed = [
  "cluster",
  "pool",
  "controlPlane",
  "worker",
  "nfs",
  "dataDisk",
  "network",
  "subnet",
  "zone",
  "account",
  "address",
];

const warningsOf = ({ result }: Run): string[] =>
  result.diagnostics.filter(({ severity }: Json) => severity !== "error").map((each: Json) => JSON.stringify(each));

/** What may stay without being in the file: others' things, what was let go, and all that those and `roots` use. */
function excused(things: Thing[], roots: Thing[], { model }: Judge): Set<string> {
  const others = things.filter(({ id }) => model.foreign.has(id) || model.released.has(id));
  const ids = new Set([...roots, ...others].map(({ id }) => id));
  for (const id of ids) {
    for (const used of things.find((thing) => thing.id === id)?.uses ?? []) ids.add(used);
    const followsFile = roots.some((root) => root.id === id) && !model.released.has(id);
    const keepsRoles = model.released.has(id) && !model.foreign.has(id);
    for (const part of things) {
      if (part.kind === "grant" && part.name.endsWith(` ${id}`) && keepsRoles) ids.add(part.id);
      if (part.partOf === id && part.kind === "range" && !followsFile) ids.add(part.id);
      if (part.comesWith === id) ids.add(part.id);
    }
  }
  return ids;
}

function strays(things: Thing[], labels: string[], judge: Judge): Thing[] {
  const roots = things.filter((thing) => labels.includes(labelOf(thing)));
  const allowed = excused(things, roots, judge);
  return things.filter(({ id }) => !allowed.has(id));
}

/** A difference is accepted only if the service can't undo it, and the plan says so. */
function differences(live: Settings, wanted: Settings, plan: Run, { platform }: Judge): string[] {
  return Object.entries(wanted).flatMap(([label, values]) =>
    Object.entries(values).flatMap(([path, value]) => {
      const found = live[label]?.[path];
      if (found === flatten(value, path)[path]) return [];
      const isSaid = warningsOf(plan).some((warning) => warning.includes(label.split(" ")[1]));
      return platform.irreversible.test(path) && isSaid ? [] : `${label} has ${path} = ${found}, not ${value}`;
    }),
  );
}

/** How the world differs from the file, by what the manual says of each key. */
function departures(run: Run, judge: Judge): string[] {
  const { platform, model } = judge;
  const things = platform.things(run.world);
  const wanted = platform.wanted(run.file);
  const working = things.filter(({ healthy }) => healthy).map(labelOf);
  const addedPools = things.filter(
    ({ kind, id, cluster }) => kind === "pool" && model.foreign.has(id) && run.file.clusters[String(cluster)],
  );
  return [
    ...wanted.filter((label) => !working.includes(label)).map((label) => `${label} is missing or not healthy`),
    ...strays(things, wanted, judge)
      .filter(({ kind }) => listed.includes(kind))
      .map((thing) => `${labelOf(thing)} is still there`),
    ...addedPools
      .filter(({ name }) => !warningsOf(run).some((warning) => warning.includes(name.split("/")[1])))
      .map((pool) => `${labelOf(pool)}, which someone else added, is not reported`),
    ...differences(platform.settings(run.world), platform.expected(run.file), run, judge),
  ];
}

const fault = (claim: string, found: string[]) => found.length > 0 && `${claim}, but:\n  ${found.join("\n  ")}`;

/** Rule 7, given an apply of the whole file that succeeded and the plan that followed it. */
export function judgeApplied(apply: Run, plan: Run, judge: Judge): void {
  const lines = (plan.result.changes ?? []).map((change: Json) => JSON.stringify(change));
  const errors = plan.result.ok ? [] : plan.result.diagnostics.map(({ message }: Json) => message);
  judge.rule(7, fault("the apply succeeded, and the next plan should be empty", [...lines, ...errors]));
  judge.rule(7, fault("the apply succeeded", departures(plan, judge)));

  const { gcs, passphrase } = apply.file.state ?? {};
  const place = gcs ? ["gs:/", gcs.bucket, gcs.prefix].filter(Boolean).join("/") : "local";
  const keeping = `${place}, ${passphrase ? "encrypted" : "in clear"}`;
  const others = keepingOf(apply.stored).filter((found) => found !== keeping);
  judge.rule(7, fault(`the state should be only in ${keeping}`, others));
}

/** Rule 7, given the world that a first apply of the same file made. */
export function judgeAgainstFirstApply(plan: Run, first: World, judge: Judge): void {
  const { platform } = judge;
  const uncompared = ["volume", ...(platform.uncompared?.(plan.file) ?? [])];
  const isLasting = ({ kind }: Thing) => !uncompared.includes(kind);
  const things = platform.things(plan.world).filter(isLasting);
  const theirs = platform.existing(plan.file);
  // A first apply makes nothing of what is existing, so its world has only a stand-in for that.
  const isOurs = (label: string) => !theirs.includes(label.split("/")[0]);
  const labels = platform.things(first).filter(isLasting).map(labelOf);
  const live = platform.settings(plan.world);
  const wanted = Object.entries(platform.settings(first))
    .filter(([label]) => isOurs(label))
    .map(([label, values]) => {
      const absent = Object.keys(live[label] ?? {}).map((path) => [path, undefined]);
      return [label, { ...Object.fromEntries(absent), ...values }];
    });
  const found = [
    ...labels
      // A router keeps its name when its network changes hands. What counts is the way out that it gives.
      .filter((label) => !label.startsWith("router "))
      .filter((label) => isOurs(label) && !things.map(labelOf).includes(label))
      .map((label) => `${label} is missing`),
    ...strays(things, labels, judge).map((thing) => `${labelOf(thing)} is still there`),
    ...differences(live, Object.fromEntries(wanted), plan, judge),
  ];
  judge.rule(7, fault("the world should equal that of a first apply", found));
}

/** Rule 8: what a command reports as done, or as needing nothing, is so. */
export function judgeClaims(run: Run, judge: Judge): void {
  const { result, verb } = run;
  if (!result?.ok) return;
  const things = judge.platform.things(run.world);
  if (verb === "status") {
    for (const { name } of result.clusters.filter(({ state }: Json) => state === "ready")) {
      const own = things.filter(({ cluster, id }) => cluster === name && !judge.model.foreign.has(id));
      const broken = own.filter(({ healthy }) => !healthy).map((thing) => `${labelOf(thing)} is not healthy`);
      if (!own.some(({ kind }) => kind === "cluster")) broken.push("it does not exist");
      judge.rule(8, fault(`${name} is reported as ready`, broken));
    }
  } else if (verb === "destroy") {
    // A network that is let go keeps its NAT, and so its router, also when no subnet is left to serve.
    const kept = judge.platform.uncompared?.(run.file).includes("router") ? ["nat", "router"] : ["nat"];
    const left = strays(things, judge.platform.existing(run.file), judge).filter(
      ({ cluster, kind }) => (!run.only || cluster === run.only) && !kept.includes(kind),
    );
    judge.rule(
      8,
      fault(
        "destroy succeeded",
        left.map((thing) => `${labelOf(thing)} is still there`),
      ),
    );
  } else if (result.changes.length === 0) {
    if (!run.only) judge.rule(8, fault("there are no changes", departures(run, judge)));
  } else if (verb === "apply") {
    const updates = result.changes.filter(
      ({ type, action }: Json) => action === "update" && /^(google|proxmox)_/.test(type),
    );
    const unmade = cloudWrites(run).length === 0 ? updates.map(({ name }: Json) => `${name} was not written to`) : [];
    if (updates.length > 0) judge.rule(8, fault("updates are reported as made", unmade));
  }
}
