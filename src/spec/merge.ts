import { suggest } from "./names.ts";
import { type Entry, isNull, type Mapping, type Node, type Report } from "./tree.ts";

/** YAML reads a key without a value as `null`, but the user more likely forgot the value than meant to remove a cluster. */
function isBlank({ value }: Entry): boolean {
  return value.kind === "scalar" && value.text === "";
}

/** Lays one layer over another: maps merge, lists and scalars replace, `null` removes. */
export class Merger {
  /** The offset of each `null` that removed something. Under a pattern, one cluster is enough. */
  readonly #usedNulls = new Set<number>();
  readonly #unusedNulls = new Map<number, { name: string; entry: Entry; siblings: string[] }>();

  /** Sets or removes one key of a map that is being built. */
  put(entries: Map<string, Entry>, name: string, entry: Entry): void {
    const under = entries.get(name);
    const offset = entry.key.start;
    if (!isNull(entry.value)) {
      const merges = under?.value.kind === "map" && entry.value.kind === "map";
      entries.set(name, { key: merges ? under.key : entry.key, value: this.#over(under?.value, entry.value) });
    } else if (entries.delete(name) && !isBlank(entry)) {
      this.#usedNulls.add(offset);
    } else if (!this.#unusedNulls.has(offset)) {
      this.#unusedNulls.set(offset, { name, entry, siblings: entries.size > 1000 ? [] : [...entries.keys()] });
    }
  }

  merge(under: Mapping | undefined, over: Mapping): Mapping {
    const entries = new Map(under?.entries);
    for (const [name, entry] of over.entries) this.put(entries, name, entry);
    return { kind: "map", span: (under ?? over).span, entries };
  }

  #over(under: Node | undefined, over: Node): Node {
    return over.kind === "map" ? this.merge(under?.kind === "map" ? under : undefined, over) : over;
  }

  /** Call it once every layer is merged. */
  reportUnusedNulls(report: Report): void {
    const unused = [...this.#unusedNulls].filter(([offset]) => !this.#usedNulls.has(offset)).map(([, found]) => found);
    for (const { name, entry, siblings } of unused) {
      if (isBlank(entry)) {
        const hint = `give it one ({} is an empty map, and null removes), indent what belongs under it, or delete the line`;
        report("null-removes-nothing", `${name} has no value`, entry.key, hint);
      } else {
        const meant = suggest(name, siblings);
        const hint = meant ? `did you mean ${meant}?` : "delete it";
        report("null-removes-nothing", `null removes nothing, since no earlier layer sets ${name}`, entry.key, hint);
      }
    }
  }
}
