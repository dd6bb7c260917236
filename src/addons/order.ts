interface HasNeeds {
  name: string;
  needs: readonly string[];
}

/** Puts each after those that it needs, and otherwise keeps the order. Needs outside the list are ignored. */
export function inOrder<Item extends HasNeeds>(items: readonly Item[]): Item[] {
  const seen = new Set<Item>();
  const visit = (item: Item): Item[] => {
    if (seen.has(item)) return [];
    seen.add(item);
    return [...items.filter(({ name }) => item.needs.includes(name)).flatMap(visit), item];
  };
  return items.flatMap(visit);
}

/** The names along a cycle of needs, with the first again at the end. */
export function findCycle(items: readonly HasNeeds[]): string[] | undefined {
  const cleared = new Set<string>();
  const walk = (name: string, trail: string[]): string[] | undefined => {
    if (trail.includes(name)) return [...trail.slice(trail.indexOf(name)), name];
    if (cleared.has(name)) return undefined;
    for (const need of items.find((item) => item.name === name)?.needs ?? []) {
      const cycle = walk(need, [...trail, name]);
      if (cycle) return cycle;
    }
    cleared.add(name);
    return undefined;
  };
  return items.map(({ name }) => walk(name, [])).find(Boolean);
}
