import type { Json } from "../support/sandbox.ts";
import type { Command } from "./command.ts";
import { entriesOf, labelOf, type Platform, type Thing } from "./platform.ts";
import type { Observed } from "./site.ts";

export interface Run extends Command, Observed {
  file: Json;
}

/** What the rules must remember from one run to the next. It comes from the files and the world alone. */
export class Model {
  /** The ids of things that have worked. The others' creation failed, or never ended. */
  worked = new Set<string>();
  /** The ids of what others made. */
  foreign = new Set<string>();
  /** The ids of what an apply or a destroy has let go of. */
  released = new Set<string>();
  /** The clusters that have worked, and that no run has deleted since. */
  established = new Set<string>();
  /** The clusters whose `protect` is in force, whatever the file says now. */
  protected = new Set<string>();
  /** Those, and the clusters of which a disturbed run may have stored it or failed to lift it. */
  perhapsProtected = new Set<string>();
  /** For each account, the clusters that used it last. */
  users = new Map<string, string[]>();
  /** Such as `replaced web/spot`. */
  spent = new Set<string>();

  copy(): Model {
    return Object.assign(new Model(), structuredClone({ ...this }));
  }

  /** Takes in one change of the world. */
  advance(before: Thing[], after: Thing[], by: "keelyard" | "others"): void {
    for (const thing of missingFrom(after, before)) {
      for (const ids of [this.worked, this.foreign, this.released, this.users]) ids.delete(thing.id);
      if (thing.kind === "cluster" && by === "keelyard") this.established.delete(thing.name);
    }
    // The fleet's NAT serves whatever subnet comes to be.
    const added = missingFrom(before, after).filter(({ kind }) => kind !== "nat");
    if (by === "others") for (const { id } of added) this.foreign.add(id);
    for (const thing of after.filter(({ healthy }) => healthy)) {
      this.worked.add(thing.id);
      if (thing.kind === "cluster") this.established.add(thing.name);
    }
  }

  noteUsers(things: Thing[]): void {
    for (const { id } of things.filter(({ kind }) => kind === "account")) {
      const users = things.filter(({ uses }) => uses?.includes(id)).map(({ cluster }) => String(cluster));
      if (users.length > 0) this.users.set(id, users);
    }
  }

  /** Takes in what a run has settled. Where a disturbed run may or may not have stored something, either is accepted. */
  conclude(run: Run, platform: Platform, lost: Thing[]): void {
    const things = run.frames[run.frames.length - 1];
    for (const name of this.protected) {
      if (!things.some(({ cluster }) => cluster === name)) this.protected.delete(name);
    }
    if (run.verb === "destroy" && !things.some(({ guard, id }) => guard && !this.foreign.has(id))) this.spent.clear();
    const ok = run.result?.ok === true;
    const existing = platform.existing(run.file);
    if ((run.verb === "apply" || run.verb === "destroy") && ok && !run.only) {
      for (const thing of things) if (existing.includes(labelOf(thing))) this.released.add(thing.id);
    }
    if (run.verb !== "apply" || !wentAhead(run)) return;

    for (const [name, { protect }] of entriesOf(run.file.clusters)) {
      if (run.only && run.only !== name) continue;
      const exists = (frame: Thing[]) => frame.some(({ cluster, protection }) => cluster === name && protection);
      if (protect) this.perhapsProtected.add(name);
      else if (ok) this.perhapsProtected.delete(name);
      if (!protect) this.protected.delete(name);
      else if (exists(things) && (ok || !exists(run.frames[0]))) this.protected.add(name);
    }

    const takenBack = platform.wanted(run.file).filter((label) => !existing.includes(label));
    for (const thing of things) if (takenBack.includes(labelOf(thing))) this.released.delete(thing.id);

    const entries = approvalsIn(run.file);
    for (const entry of this.spent) if (!entries.includes(entry)) this.spent.delete(entry);
    for (const entry of entries) {
      if (ok && lost.some(({ guard }) => guard === entry.split(" ")[1])) this.spent.add(entry);
    }
  }
}

export function approvalsIn(file: Json): string[] {
  return ["removed", "replaced"].flatMap((key) => (file[key] ?? []).map((name: string) => `${key} ${name}`));
}

/** The things of `all` that `frame` does not have. */
export function missingFrom(frame: Thing[], all: Thing[]): Thing[] {
  const ids = new Set(frame.map(({ id }) => id));
  return all.filter(({ id }) => !ids.has(id));
}

export const errorsOf = ({ result }: Observed): Json[] =>
  (result?.diagnostics ?? []).filter(({ severity }: Json) => severity === "error");

export const isDisturbed = ({ struck }: Observed) => struck.length > 0;

export const cloudWrites = ({ writes }: Observed) => writes.filter(({ id }) => !id.startsWith("storage."));

export function changedFiles({ storedBefore, stored }: Observed): string[] {
  return Object.keys({ ...storedBefore, ...stored }).filter((name) => storedBefore[name] !== stored[name]);
}

/** Whether the run got past its checks and its approval. */
export function wentAhead(run: Run): boolean {
  return run.result?.ok === true || cloudWrites(run).length > 0 || changedFiles(run).length > 0;
}
