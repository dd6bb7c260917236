import type { Call } from "../../frame/emulator.ts";
import { googleError } from "../errors.ts";
import { pageOf, valueAt } from "../requests.ts";
import { linkTo, parsePath, pathOf } from "./links.ts";

type Test = (item: object) => boolean;

const term = /([\w.-]+)\s*(!=|=|:|\seq\s|\sne\s)\s*(?:"([^"]*)"|'([^']*)'|([^\s()]+))/y;

/** Compute's filters: comparisons joined by AND, OR or nothing, where OR binds tighter. */
function parseFilter(filter: string): Test {
  const groups: Test[][] = [];
  for (let rest = filter, joined = false; ; ) {
    rest = rest.replace(/^([\s()]|AND\s)+/, "");
    if (rest === "") return (item) => groups.every((group) => group.some((test) => test(item)));
    if (/^OR[\s(]/.test(rest) && groups.length > 0) {
      rest = rest.slice(2);
      joined = true;
      continue;
    }
    term.lastIndex = 0;
    const [whole, field = "", operator = "", ...values] = term.exec(rest) ?? [];
    if (!whole)
      throw googleError(
        400,
        `Invalid value for field 'filter': '${filter}'. Invalid list filter expression.`,
        "invalid",
      );
    const test = comparison(field, operator.trim(), values.find((value) => value !== undefined) ?? "");
    if (joined) groups.at(-1)?.push(test);
    else groups.push([test]);
    rest = rest.slice(whole.length);
    joined = false;
  }
}

function comparison(field: string, operator: string, wanted: string): Test {
  const pattern = operator === "eq" || operator === "ne" ? new RegExp(`^(?:${wanted})$`) : undefined;
  const equals = (value: string): boolean =>
    pattern?.test(value) ?? (wanted.endsWith("*") ? value.startsWith(wanted.slice(0, -1)) : value === wanted);
  const negated = operator === "!=" || operator === "ne";
  return (item) => [valueAt(item, field) ?? []].flat().some((value) => equals(String(value))) !== negated;
}

function page<T extends object>(call: Call, all: T[]): ReturnType<typeof pageOf<T>> {
  return pageOf(call, all.filter(parseFilter(call.query.get("filter") ?? "")), 500);
}

function heading(call: Call, kind: string): object {
  const id = pathOf(call.path);
  return { kind, id, selfLink: linkTo(id) };
}

export function listOf(call: Call, kind: string, all: object[]): object {
  return { ...heading(call, `${kind}List`), ...page(call, all) };
}

export function aggregatedListOf(call: Call, kind: string, field: string, all: { selfLink: string }[]): object {
  const { items: found = [], nextPageToken } = page(call, all);
  // Compute lists every scope, the empty ones with a warning. One of them stands for all here.
  const warning = { code: "NO_RESULTS_ON_PAGE", message: "There are no results for scope 'global' on this page." };
  const scopes: Record<string, object[]> = {};
  for (const item of found) {
    const scope = parsePath(pathOf(item.selfLink)).scope.split("/").slice(2).join("/");
    scopes[scope] ??= [];
    scopes[scope].push(item);
  }
  const filled = Object.entries(scopes).map(([scope, list]) => [scope, { [field]: list }]);
  const items = { global: { warning }, ...Object.fromEntries(filled) };
  return { ...heading(call, `${kind}AggregatedList`), items, nextPageToken };
}
