/** A count with commas between its thousands. */
export function figure(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** Such as `1 node`, `1,200 nodes` or `2 addresses`. */
export function counted(count: number, noun: string): string {
  const plural = noun.endsWith("s") ? `${noun}es` : `${noun}s`;
  return `${figure(count)} ${count === 1 ? noun : plural}`;
}
