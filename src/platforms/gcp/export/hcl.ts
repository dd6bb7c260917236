import { partition } from "../../../base/collections.ts";
import { type Arguments, isObject } from "../../../tofu/arguments.ts";
import { Expression, quote } from "../../../tofu/expression.ts";
import { mapArguments } from "../provider.generated.ts";

const identifier = /^[A-Za-z_][\w-]*$/;

/** Lines up the `=` of neighbouring lines, as `tofu fmt` does. */
function assignments(entries: readonly [string, unknown][]): string[] {
  const written = entries.map(([key, value]) => ({
    key: identifier.test(key) ? key : quote(key),
    lines: linesOf(value),
  }));
  const [short, long] = partition(written, ({ lines }) => lines.length === 1);
  const width = Math.max(...short.map(({ key }) => key.length));
  return [
    ...short.map(({ key, lines }) => `${key.padEnd(width)} = ${lines[0]}`),
    ...long.flatMap(({ key, lines: [first, ...rest] }) => [`${key} = ${first}`, ...rest]),
  ];
}

function indent(lines: readonly string[]): string[] {
  return lines.map((line) => line && `  ${line}`);
}

function entriesOf(object: Arguments): [string, unknown][] {
  return Object.entries(object).filter(([, value]) => value !== undefined);
}

function linesOf(value: unknown): string[] {
  if (value instanceof Expression) return [value.source];
  if (typeof value === "string") return [quote(value)];
  if (isObject(value))
    return entriesOf(value).length === 0 ? ["{}"] : ["{", ...indent(assignments(entriesOf(value))), "}"];
  if (!Array.isArray(value)) return [String(value)];
  const items = value.map((item) => linesOf(item).join("\n"));
  return items.join().length < 70 ? [`[${items.join(", ")}]`] : ["[", ...indent(items.map((item) => `${item},`)), "]"];
}

/** The provider's lists of blocks that may be empty. An empty list of anything else is an attribute. */
const blockLists = ["taint", "cidr_blocks", "guest_accelerator", "secondary_ip_range"];

function isBlock([key, value]: [string, unknown]): boolean {
  if (!Array.isArray(value)) return isObject(value) && !mapArguments.has(key);
  return value.length === 0 ? blockLists.includes(key) : value.every(isObject);
}

/** A block in OpenTofu's native syntax. Its header is written as given; all else that is no `Expression` stays text. */
export function hclBlock(header: string, body: Arguments): string[] {
  const entries = entriesOf(body);
  const blocks = entries
    .filter(isBlock)
    .flatMap(([key, value]) =>
      ([value].flat() as Arguments[]).map((nested) => hclBlock(identifier.test(key) ? key : quote(key), nested)),
    );
  const parts = [assignments(entries.filter((entry) => !isBlock(entry))), ...blocks].filter((part) => part.length > 0);
  if (parts.length === 0) return [`${header} {}`];
  return [`${header} {`, ...indent(parts.flatMap((part, index) => (index === 0 ? part : ["", ...part]))), "}"];
}
