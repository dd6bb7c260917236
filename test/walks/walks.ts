import pLimit from "p-limit";
import { stringify } from "yaml";
import { gke } from "./gke/platform.ts";
import type { Platform } from "./platform.ts";
import { proxmox } from "./proxmox/platform.ts";
import { Violation } from "./rules.ts";
import type { Step, Walk } from "./steps.ts";
import { type Counts, Walker } from "./walker.ts";

export const platforms: Record<string, Platform> = { gke, proxmox };

interface Failure {
  violation: Violation;
  /** Up to the step that broke the rule. */
  walk: Walk;
  story: string[];
  file: string;
}

export interface Options {
  /** How many walks go on at once. */
  parallel: number;
  /** How long to look for a shorter sequence, for each walk that fails. */
  shrinkSeconds: number;
  /** Called with each walk's story, and with each failure as soon as it is found. */
  tell?(text: string): void;
}

/** Applies each start once, and takes walks from copies of it. */
class Starts {
  readonly #applied = new Map<string, Promise<Walker>>();

  async take(walk: Walk, counts: Counts): Promise<{ story: string[]; failure?: Failure }> {
    const platform = platforms[walk.platform];
    const start = platform.starts[walk.start];
    const walker = await Walker.open(platform, start, counts, start.applied ? await this.#apply(walk) : undefined);
    const { story } = walker;
    const steps: Step[] = [];
    try {
      for (const step of walk.steps) {
        steps.push(step);
        await walker.take(step);
      }
      return { story };
    } catch (violation) {
      if (!(violation instanceof Violation)) throw new Error(story.join("\n"), { cause: violation });
      return { story, failure: { violation, walk: { ...walk, steps }, story, file: stringify(walker.file) } };
    } finally {
      await walker.site.close();
    }
  }

  async close(): Promise<void> {
    for (const start of await Promise.allSettled(this.#applied.values())) {
      if (start.status === "fulfilled") await start.value.site.close();
    }
  }

  #apply(walk: Walk): Promise<Walker> {
    const key = `${walk.platform} ${walk.start}`;
    const applied = this.#applied.get(key) ?? applyStart(platforms[walk.platform], walk.start);
    this.#applied.set(key, applied);
    return applied;
  }
}

async function applyStart(platform: Platform, start: string): Promise<Walker> {
  const walker = await Walker.open(platform, platform.starts[start], new Map());
  try {
    await walker.applyFirst();
    return walker;
  } catch (thrown) {
    await walker.site.close();
    throw thrown;
  }
}

/** Leaves out ever smaller runs of steps, for as long as the same rule is still broken and there is time. */
async function shrink(found: Failure, starts: Starts, seconds: number): Promise<Failure> {
  const deadline = Date.now() + seconds * 1000;
  let shortest = found;
  const stillFails = async (steps: Step[]): Promise<boolean> => {
    const { failure } = await starts.take({ ...found.walk, steps }, new Map());
    if (failure?.violation.rule !== found.violation.rule) return false;
    shortest = failure;
    return true;
  };
  for (let size = Math.ceil(found.walk.steps.length / 2); size >= 1; size = size === 1 ? 0 : Math.ceil(size / 2)) {
    for (let from = 0; from < shortest.walk.steps.length - 1 && Date.now() < deadline; ) {
      const { steps } = shortest.walk;
      const to = Math.min(from + size, steps.length - 1);
      if (!(await stillFails([...steps.slice(0, from), ...steps.slice(to)]))) from = to;
    }
  }
  return shortest;
}

const numbered = (story: string[]) =>
  story.map((line, index) => `${String(index + 1).padStart(4)}. ${line}`).join("\n");

function reportOf({ violation, walk, story, file }: Failure): string {
  const isApplied = platforms[walk.platform].starts[walk.start].applied;
  return [
    violation.message,
    `On ${walk.platform}, from the fleet "${walk.start}"${isApplied ? ", applied" : ""}:\n${numbered(story)}`,
    `The file at the end:\n${file}`,
    `To replay it:\nKEELYARD_WALK_REPLAY='${JSON.stringify(walk)}' npm run test:walks`,
  ].join("\n\n");
}

/** Takes the walks, and gives their counts and a report of each that broke a rule. */
export async function takeWalks(walks: Walk[], { parallel, shrinkSeconds, tell }: Options) {
  const starts = new Starts();
  const counts: Counts = new Map();
  const limit = pLimit(parallel);
  const takeOne = async (walk: Walk, index: number): Promise<string[]> => {
    const { story, failure } = await starts.take(walk, counts);
    const ending = failure?.violation.message ?? "no rule was broken";
    tell?.(
      `Walk ${index + 1} of ${walks.length} on ${walk.platform}, from "${walk.start}":\n${numbered(story)}\n${ending}\n`,
    );
    return failure ? [reportOf(await shrink(failure, starts, shrinkSeconds))] : [];
  };
  const ended = await Promise.allSettled(walks.map((walk, index) => limit(takeOne, walk, index)));
  await starts.close();
  const failures = ended.flatMap((each) => {
    if (each.status === "rejected") throw each.reason;
    return each.value;
  });
  return { counts, failures };
}

export function tableOf(counts: Counts): string {
  const rows = [...counts].sort(([one], [other]) => one.localeCompare(other));
  return rows.map(([what, count]) => `${String(count).padStart(6)}  ${what}`).join("\n");
}
