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

/** Text with a cluster's name taken out wherever it stands as a word, to compare with another cluster's. */
export function anonymous(text: string, name: string | undefined, mark = "\0"): string {
  if (name === undefined || !text.includes(name)) return text;
  const isWordAt = (index: number): boolean => /[a-z0-9]/i.test(text[index] ?? "");
  return text.replaceAll(name, (_, at: number) => (isWordAt(at - 1) || isWordAt(at + name.length) ? name : mark));
}
