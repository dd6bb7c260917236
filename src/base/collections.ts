/** Groups items that have the same key, in the order in which each key first appears. */
export function groupsByKey<Item>(
  items: Iterable<Item>,
  keyOf: (item: Item) => string,
): Map<string, [Item, ...Item[]]> {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): [Item, ...Item[]][] {
  return [...groupsByKey(items, keyOf).values()];
}

export function sum<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

/** The items that pass the test, and those that do not. */
export function partition<Item>(items: Iterable<Item>, passes: (item: Item) => boolean): [Item[], Item[]] {
  const passed: Item[] = [];
  const others: Item[] = [];
  for (const item of items) (passes(item) ? passed : others).push(item);
  return [passed, others];
}
