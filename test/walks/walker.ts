import type { Fault } from "../../src/sandbox/frame/faults.ts";
import type { Json } from "../support/sandbox.ts";
import { argumentsOf, type Command } from "./command.ts";
import { cloudWrites, errorsOf, isDisturbed, Model, type Run, wentAhead } from "./model.ts";
import type { Pick, Platform, Start, World } from "./platform.ts";
import { type Judge, judgeRun, Violation } from "./rules.ts";
import { Site } from "./site.ts";
import { pickerOf, type Step, type Write } from "./steps.ts";
import { judgeAgainstFirstApply, judgeApplied, judgeClaims } from "./truth.ts";

export type Counts = Map<string, number>;

const codesOf = (run: Run): string[] => [...new Set(errorsOf(run).map(({ code }) => code))];

function endingOf(run: Run): string {
  if (!run.result) return "killed";
  if (!run.result.ok) return codesOf(run).join(", ");
  if (run.verb === "status") return run.result.clusters.map(({ name, state }: Json) => `${name} ${state}`).join(", ");
  return run.result.changes.map(({ action, name }: Json) => `${action} ${name}`).join(", ") || "no changes";
}

/** A user who takes steps in one checkout, with the rules checked after each command. */
export class Walker implements Judge {
  readonly platform: Platform;
  readonly site: Site;
  readonly model: Model;
  /** What has happened, in words. */
  readonly story: string[] = [];
  readonly #counts: Counts;
  #file: Json;
  /** The files that runs went ahead with, oldest first. */
  readonly #history: Json[];
  /** The file of the last apply that went ahead. */
  #lastApplied: Json = {};

  private constructor(platform: Platform, site: Site, model: Model, file: Json, counts: Counts) {
    this.platform = platform;
    this.site = site;
    this.model = model;
    this.#file = JSON.parse(JSON.stringify(file));
    this.#history = [structuredClone(this.#file)];
    this.#counts = counts;
  }

  /** `from` has applied the start's file already. */
  static async open(platform: Platform, start: Start, counts: Counts, from?: Walker): Promise<Walker> {
    const site = await Site.open(platform, start.rehearsal, from?.site.box.dir);
    const model = from?.model.copy() ?? new Model();
    if (!from) model.advance([], site.things, "others");
    return new Walker(platform, site, model, start.file, counts);
  }

  rule(number: number, fault: string | false | undefined): void {
    this.#count(`cases judged by rule ${number}`);
    if (fault) throw new Violation(number, fault);
  }

  get file(): Json {
    return this.#file;
  }

  async applyFirst(): Promise<void> {
    const run = await this.#run({ verb: "apply", yes: true });
    this.rule(7, !run.result.ok && `the first apply was turned down: ${endingOf(run)}`);
  }

  async take(step: Step): Promise<void> {
    const pick = pickerOf(step);
    this.#count("steps");
    switch (step.do) {
      case "edit":
        return this.#edit(step.what, pick);
      case "by hand":
        return this.#changeByHand(step.what, pick);
      case "go back":
        this.#count("steps that went back to an earlier file");
        return this.#goBack(this.#history.indexOf(pick(this.#history)));
      case "plan":
      case "status":
        await this.#run({ verb: step.do });
        return;
      case "decline":
        await this.#run({
          verb: pick(["apply", "apply", "apply", "destroy"] as const),
          allowDelete: pick([[], ["*"]]),
        });
        return;
      case "finish":
        return this.#finish(pick);
      default:
        await this.#write(step, pick, this.platform.firstApplyIsCheap);
    }
  }

  #count(what: string): void {
    this.#counts.set(what, (this.#counts.get(what) ?? 0) + 1);
  }

  #edit(what: string, pick: Pick): void {
    const { edits, complete, declares } = this.platform;
    const file = this.#file;
    const told = edits[what][1](file, pick, this.site.things) ?? edits["set a key"][1](file, pick, this.site.things);
    complete?.(file);
    if (file.removed) file.removed = file.removed.filter((name: string) => !declares(file, name));
    if (file.replaced) file.replaced = file.replaced.filter((name: string) => declares(file, name));
    this.#file = JSON.parse(JSON.stringify(file));
    this.#count("steps that edited the file");
    this.story.push(String(told));
  }

  async #changeByHand(what: string, pick: Pick): Promise<void> {
    const before = this.site.things;
    const own = before.filter(({ id }) => !this.model.foreign.has(id) && !this.model.released.has(id));
    const told = await this.platform.handChanges[what][1](this.site.sandbox, pick, own);
    await this.site.catchUp();
    this.model.noteUsers(before);
    this.model.advance(before, this.site.things, "others");
    if (!told) return;
    this.#count("steps that changed something by hand");
    this.story.push(`by hand: ${told}`);
  }

  #goBack(index: number): void {
    this.#file = structuredClone(this.#history[index]);
    this.story.push(index === 0 ? "go back to the first file" : `go back to file ${index}`);
  }

  async #run(command: Command, fault?: Fault): Promise<Run> {
    const file = structuredClone(this.#file);
    const args = argumentsOf(command);
    const run = { ...command, ...(await this.site.run(file, command, fault)), file };
    const isWrite = command.verb === "apply" || command.verb === "destroy";
    const isNewFile = isWrite && wentAhead(run) && JSON.stringify(file) !== JSON.stringify(this.#history.at(-1));
    if (isNewFile) this.#history.push(file);
    if (command.verb === "apply" && wentAhead(run)) this.#lastApplied = file;

    const blows = run.struck.map(({ fault, id, target }) => `${fault} at ${id} ${target.split("/").at(-1)}`);
    const notes = [...new Set(blows), ...(isNewFile ? [`file ${this.#history.length - 1}`] : [])];
    this.story.push(
      `keelyard ${args.join(" ")}${notes.length > 0 ? ` (${notes.join("; ")})` : ""} -> ${endingOf(run)}`,
    );
    this.#count("commands");
    if (cloudWrites(run).length > 0) this.#count(`runs of ${command.verb} that wrote`);
    if (isDisturbed(run)) this.#count(run.result ? "runs with a failed call" : "runs killed");
    else for (const code of codesOf(run)) this.#count(`runs refused with ${code}`);

    judgeRun(run, this);
    judgeClaims(run, this);
    return run;
  }

  #scopeOf({ do: verb, scope }: Write, pick: Pick): Partial<Command> {
    if (scope === "only") return { only: pick(Object.keys(this.#file.clusters)) };
    if (scope !== "replace" || verb !== "apply") return {};
    const machines = this.platform.wanted(this.#file).filter((label) => /^(controlPlane|worker|nfs) /.test(label));
    return { replace: pick(machines)?.split(" ")[1] };
  }

  /** The plan's own answer is used only as input: the rules judge for themselves what needed a name. */
  async #askedNames(command: Command, refused: Run): Promise<string[]> {
    if (command.verb === "apply") return (await this.#run({ ...command, verb: "plan", yes: false })).result.mustName;
    const { hint } = errorsOf(refused).find(({ code }) => code === "delete-not-allowed");
    return (/--allow-delete '?([^\s']+)/.exec(hint)?.[1] ?? "").split(",");
  }

  #approveInFile(names: string[]): void {
    for (const name of names) {
      const key = this.platform.declares(this.#file, name) ? "replaced" : "removed";
      this.#file[key] = [...new Set([...(this.#file[key] ?? []), name])];
      this.story.push(`put ${name} under ${key}`);
    }
  }

  async #approveAndRun(step: Write, pick: Pick): Promise<Run> {
    const command: Command = { verb: step.do, yes: true, ...this.#scopeOf(step, pick) };
    const guards = [...new Set(this.site.things.flatMap(({ guard }) => guard ?? []))];
    const some = [pick(guards), pick(guards)].filter(Boolean);
    const given = { all: ["*"], some }[step.naming as string];
    const first = await this.#run({ ...command, allowDelete: given }, step.fault);
    if (given || step.naming === "none" || codesOf(first).join() !== "delete-not-allowed") return first;

    const names = await this.#askedNames(command, first);
    if (step.naming === "all but one") {
      const omitted = pick(names);
      return this.#run({ ...command, allowDelete: names.filter((name) => name !== omitted) }, step.fault);
    }
    // An entry that is there already has been spent. So may one be that no apply has gone without yet.
    const written = [this.#file, this.#lastApplied].flatMap(({ removed = [], replaced = [] }) => [
      ...removed,
      ...replaced,
    ]);
    // An address that turns global keeps its name, and its plan is a deletion and a creation, which the model can't tell.
    const changesKind = (name: string) => name.startsWith("address:") && this.platform.declares(this.#file, name);
    const isInFile =
      step.naming === "in the file" &&
      step.do === "apply" &&
      !names.some((name) => written.includes(name) || changesKind(name));
    if (isInFile) this.#approveInFile(names);
    const second = await this.#run({ ...command, allowDelete: isInFile ? [] : names }, step.fault);
    const isRefused = codesOf(second).includes("delete-not-allowed");
    this.rule(1, isRefused && `the names that were asked for, ${names.join(", ")}, were not accepted`);
    return second;
  }

  /** Gives whether the run went ahead. */
  async #write(step: Write, pick: Pick, compare: boolean): Promise<boolean> {
    const run = await this.#approveAndRun(step, pick);
    if (run.verb === "apply" && run.result?.ok && !run.only) {
      const plan = await this.#run({ verb: "plan" });
      this.story.pop();
      judgeApplied(run, plan, this);
      if (compare) judgeAgainstFirstApply(plan, await this.#firstApply(), this);
    }
    const isStuck = !isDisturbed(run) && codesOf(run).some((code) => code !== "delete-not-allowed");
    if (isStuck && step.retreat) this.#goBack(this.#history.length - 1);
    return !isStuck;
  }

  async #finish(pick: Pick): Promise<void> {
    const apply: Write = { do: "apply", naming: "asked", retreat: true };
    if (!(await this.#write(apply, pick, true))) await this.#write(apply, pick, true);
  }

  /** The world that the file makes from nothing. A rehearsal puts there what the file declares as existing. */
  async #firstApply(): Promise<World> {
    const { state, removed, replaced, ...file } = this.#file;
    const site = await Site.open(this.platform, true);
    try {
      const { result, world, stderr } = await site.run(file, { verb: "apply", yes: true });
      this.#count("comparisons with a first apply");
      this.rule(7, !result?.ok && `a first apply of this file fails: ${JSON.stringify(result?.diagnostics ?? stderr)}`);
      return world;
    } finally {
      await site.close();
    }
  }
}
