type Data = Record<string, unknown>;

export interface MergeRules {
  /** Whether a null takes its key out. If not, it is a value like any other. @default false */
  nullRemoves?: boolean;
  /** Whether the list under this key is added to. If not, it is replaced. @default no list is */
  appends?(key: string): boolean;
}

/** An instance of a class is one value, and is never merged into. */
function isPlainMap(value: unknown): value is Data {
  if (typeof value !== "object" || value === null) return false;
  return [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** Lays `top` over `base`: maps merge key by key, and every other value replaces. Neither is changed. */
export function merge(base: Data, top: Data, rules: MergeRules = {}): Data {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(top)) {
    const before = merged.get(key);
    if (value === undefined) continue;
    if (value === null && rules.nullRemoves) {
      merged.delete(key);
    } else if (isPlainMap(value)) {
      merged.set(key, merge(isPlainMap(before) ? before : {}, value, rules));
    } else if (Array.isArray(before) && Array.isArray(value) && rules.appends?.(key)) {
      merged.set(key, [...before, ...value]);
    } else {
      merged.set(key, value);
    }
  }
  return Object.fromEntries(merged);
}
