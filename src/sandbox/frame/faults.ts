import picomatch from "picomatch";
import { z } from "zod";
import { SandboxError } from "./sandbox-error.ts";

const count = z.int().positive().optional();

export const faultSchema = z.strictObject({
  /** A glob for the end of the resource's path: `cluster7`, `subnetworks/*`, `cluster7/nodePools/spot`. */
  resource: z.string().min(1).default("*"),
  /** `read`, `write`, a verb such as `create`, or a glob for a call's id such as `container.*.delete`. */
  call: z.string().min(1).default("*"),
  /** An HTTP status; `fail` for the operation; or a call that never gets its reply. */
  effect: z.union([z.int().min(400).max(599), z.enum(["fail", "hang-before", "hang-after"])]),
  /** With a status: the call takes effect first. */
  after: z.boolean().optional(),
  /** Fails at most this many calls. */
  times: count,
  /** Fails every nth call that matches. */
  every: count,
  /** Fails only the nth call that matches. */
  nth: count,
  message: z.string().optional(),
});

export type Fault = z.input<typeof faultSchema>;

interface CallFacts {
  id: string;
  target: string;
  write: boolean;
}

export class ArmedFault {
  readonly fault: z.output<typeof faultSchema>;
  matched = 0;
  struck = 0;
  readonly #isResource: (target: string) => boolean;
  readonly #isCall: (name: string) => boolean;

  constructor(fault: Fault) {
    this.fault = faultSchema.parse(fault);
    this.#isResource = picomatch(`**/${this.fault.resource}`, { dot: true });
    this.#isCall = picomatch(this.fault.call);
  }

  /** Counts the call, and says whether it is this fault's turn. */
  isDue({ id, target, write }: CallFacts): boolean {
    const { effect, times = Infinity, every = 1, nth } = this.fault;
    const verb = id.slice(id.lastIndexOf(".") + 1);
    const names = [id, verb, write ? "write" : "read", synonyms[verb] ?? verb];
    if (effect === "fail" && !write) return false;
    if (!names.some((name) => this.#isCall(name)) || !this.#isResource(target)) return false;
    this.matched += 1;
    return this.struck < times && this.matched % every === 0 && (nth ?? this.matched) === this.matched;
  }
}

const synonyms: Record<string, string> = { insert: "create", patch: "update" };

/** Reads `RESOURCE:CALL:EFFECT[:OPTION...]`, with commas or spaces between faults. */
export function parseFaults(text: string): Fault[] {
  // A comma inside braces belongs to a glob.
  return (text.match(/(?:\{[^}]*\}|[^\s,;])+/g) ?? []).map((rule) => {
    const [resource, call, effect, ...options] = rule.split(":");
    const pairs = options.map((option) => option.split("=")).map(([key, value]) => [key, typed(value) ?? true]);
    const parsed = faultSchema.safeParse({ ...Object.fromEntries(pairs), resource, call, effect: typed(effect) });
    if (parsed.success) return parsed.data;
    const [issue] = parsed.error.issues;
    const cause =
      issue?.code === "unrecognized_keys" ? `unknown option ${issue.keys[0]}` : `bad ${String(issue?.path[0])}`;
    throw new SandboxError(
      "sandbox-bad-setting",
      `KEELYARD_SANDBOX_FAULTS: "${rule}" is not a fault (${cause})`,
      "write RESOURCE:CALL:EFFECT, as in cluster7:create:fail or *:write:429:every=3; an effect is a status from 400 to 599, fail, hang-before or hang-after, and the options are times=N, every=N, nth=N and after",
    );
  });
}

function typed(word: string | undefined): string | number | undefined {
  return word !== undefined && /^\d+$/.test(word) ? Number(word) : word;
}
