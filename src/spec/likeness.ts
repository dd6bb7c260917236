/** Text with a cluster's name taken out wherever it stands as a word, to compare with another cluster's. */
export function anonymous(text: string, name: string | undefined, mark = "\0"): string {
  if (name === undefined || !text.includes(name)) return text;
  const isWordAt = (index: number): boolean => /[a-z0-9]/i.test(text[index] ?? "");
  return text.replaceAll(name, (_, at: number) => (isWordAt(at - 1) || isWordAt(at + name.length) ? name : mark));
}
