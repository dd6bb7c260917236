import { groupBy } from "../../src/base/collections.ts";
import { fleetFormat } from "../../src/fleet/format.ts";
import { topLevelOf } from "../../src/spec/document.ts";
import { type Key, keysOf } from "./keys.ts";
import { code, link, table } from "./markdown.ts";

/** Where each key was first described, by all that is said of it. */
type Described = Map<string, string>;

/** Fewer rows than this are repeated rather than referred to. */
const leastReferred = 5;

function rowCount(keys: readonly Key[]): number {
  return keys.reduce((sum, { children }) => sum + 1 + rowCount(children), 0);
}

function rowsOf(keys: readonly Key[], parent: string, section: string, described: Described): string[][] {
  const pathOf = ({ step }: Key): string => (parent + step).replace(/^\./, "");
  const nameOf = ({ step }: Key): string => step.replace(/^.*\./, "");
  const essence = (key: Key): string => JSON.stringify([nameOf(key), key.cells, key.children]);
  const repeats = groupBy(
    keys.filter((key) => described.has(essence(key))),
    (key) => described.get(essence(key)) ?? "",
  ).filter((group) => rowCount(group) >= leastReferred);
  const references = repeats.map((group) => {
    const names = group.map((key, index) => code(index === 0 ? pathOf(key) : nameOf(key)));
    return [names.join(", "), "", "", `As ${described.get(essence(group[0]))}.`];
  });
  const own = keys
    .filter((key) => !repeats.flat().includes(key))
    .flatMap((key) => {
      const holder = pathOf(key).replace(/\.?[^.]*$/, "");
      const place = `${holder && `under ${code(holder)} `}in ${link(section)}`;
      if (!described.has(essence(key))) described.set(essence(key), place);
      return [[code(pathOf(key)), ...key.cells], ...rowsOf(key.children, pathOf(key), section, described)];
    });
  return [...own, ...references];
}

export function filePage(): string[] {
  const top = keysOf(topLevelOf(fleetFormat));
  const sections = [
    { title: "Top level", parent: "", keys: top.map((key) => ({ ...key, children: [] })) },
    ...top.map(({ step, children }) => ({ title: step.slice(1), parent: step, keys: children })),
    ...Object.entries(fleetFormat.clusters).map(([platform, schema]) => ({
      title: `Clusters on ${platform}`,
      parent: "",
      keys: keysOf(schema),
    })),
  ].filter(({ keys }) => keys.length > 0);
  const described: Described = new Map();
  return [
    "# Keys of the fleet file",
    "[How the file is read](fleet-file.md) covers references, patterns, environments, secrets and limits. `NAME` stands for a key that you choose, and `[]` for an item of a list. A key is required only where the map that holds it is written.",
    sections.map(({ title }) => link(title)).join(" · "),
    ...sections.flatMap(({ title, parent, keys }) => [
      `## ${title}`,
      table(["Key", "Takes", "Default", "Meaning"], rowsOf(keys, parent, title, described)),
    ]),
  ];
}
