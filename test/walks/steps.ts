import fc from "fast-check";
import type { Fault } from "../../src/sandbox/frame/faults.ts";
import type { Pick, Platform } from "./platform.ts";

/**
 * How a deletion is approved. `none` and `some` may well be refused. `asked`, `in the file` and `all but one` first try
 * without names, as a user would, and after a refusal give those that the plan asks for.
 */
export type Naming = "none" | "some" | "all" | "asked" | "in the file" | "all but one";

export interface Write {
  do: "apply" | "destroy";
  naming: Naming;
  scope?: "only" | "replace";
  fault?: Fault;
  /** After a file is turned down, go back to the last one that was not. */
  retreat: boolean;
}

/** Plain JSON. The dice choose among what the file and the world hold when its turn comes, so any step can be left out. */
export type Step = { dice: number[] } & (
  | { do: "edit" | "by hand"; what: string }
  | { do: "go back" | "plan" | "status" | "decline" | "finish" }
  | Write
);

export interface Walk {
  platform: string;
  start: string;
  steps: Step[];
}

export function pickerOf({ dice }: Step): Pick {
  let thrown = 0;
  return (options) => options[dice[thrown++ % dice.length] % options.length];
}

function weighted<Value>(...choices: [number, Value][]): fc.Arbitrary<Value> {
  return fc.oneof(...choices.map(([weight, value]) => ({ weight, arbitrary: fc.constant(value) })));
}

const keyOf = (table: Record<string, [number, unknown]>) =>
  weighted(...Object.entries(table).map(([key, [weight]]): [number, string] => [weight, key]));

function roundOf(platform: Platform): fc.Arbitrary<Step[]> {
  const dice = fc.array(fc.nat(999), { minLength: 3, maxLength: 3 });
  const plain = (verb: string) => fc.record({ do: fc.constant(verb), dice });
  const write = (verb: string, naming: fc.Arbitrary<Naming>, fault: fc.Arbitrary<Fault | undefined>) =>
    fc.record({
      do: fc.constant(verb),
      naming,
      scope: weighted<Write["scope"]>([12, undefined], [1, "only"], [1, "replace"]),
      fault,
      retreat: weighted([4, true], [1, false]),
      dice,
    });

  const call = fc.constantFrom(...platform.calls);
  const nth = weighted([5, 1], [3, 2], [1, 3], [1, 5]);
  const failure = fc.oneof(
    fc.record({ call, nth, effect: fc.constantFrom<Fault["effect"]>(400, "fail") }),
    fc.record({ call, effect: fc.constant("fail" as const) }),
    fc.record({ call, nth, effect: fc.constant(503), after: fc.constant(true) }),
  );
  const kill = fc.record({ call, nth, effect: fc.constantFrom<Fault["effect"]>("hang-before", "hang-after") });
  const calm = fc.constant(undefined);
  const anyNaming = weighted<Naming>(
    [6, "asked"],
    [4, "in the file"],
    [2, "all"],
    [1, "none"],
    [2, "some"],
    [1, "all but one"],
  );
  const enough = weighted<Naming>([3, "asked"], [2, "in the file"], [1, "all"]);

  const edit = fc.record({ do: fc.constant("edit"), what: keyOf(platform.edits), dice });
  const change = fc.oneof(
    { weight: 16, arbitrary: edit },
    { weight: 3, arbitrary: fc.record({ do: fc.constant("by hand"), what: keyOf(platform.handChanges), dice }) },
    { weight: 1, arbitrary: plain("go back") },
  );
  const failed = write("apply", enough, failure);
  const commands = fc.oneof(
    { weight: 18, arbitrary: fc.tuple(write("apply", anyNaming, calm)) },
    { weight: 4, arbitrary: fc.tuple(failed) },
    { weight: 2, arbitrary: failed.map((step) => [step, step]) },
    { weight: 6, arbitrary: fc.tuple(write("apply", enough, kill)) },
    { weight: 3, arbitrary: fc.tuple(plain("decline")) },
    { weight: 2, arbitrary: fc.tuple(plain("plan")) },
    { weight: 2, arbitrary: fc.tuple(plain("status")) },
    { weight: 2, arbitrary: fc.tuple(write("destroy", anyNaming, fc.oneof(calm, calm, failure, kill))) },
  );
  return fc.tuple(fc.array(change, { minLength: 1, maxLength: 2 }), commands).map((parts) => parts.flat() as Step[]);
}

/** Walks of about `length` steps that add up to `total`. Each ends with an apply that nothing disturbs. */
export function walksOf(platform: Platform, seed: number, total: number, length: number): Walk[] {
  const count = Math.ceil(total / length);
  const starts = Object.entries(platform.starts).map(([name, { weight }]): [number, string] => [weight, name]);
  const rounds = fc.array(roundOf(platform), { minLength: length, maxLength: length });
  const drawn = fc.sample(fc.noBias(fc.tuple(weighted(...starts), rounds)), { seed, numRuns: count });
  return drawn.map(([start, steps], index) => {
    const share = Math.floor((total + index) / count);
    const finish: Step = { do: "finish", dice: [0] };
    return { platform: platform.name, start, steps: [...steps.flat().slice(0, share - 1), finish] };
  });
}
