import {
  existsSync,
  lstatSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { beforeEach, expect, test } from "vitest";
import { parse } from "yaml";
import { formatLock, lockFilePath, parseLock, readLockFile, writeLockSection } from "../../src/addresses/lock-file.ts";

let dir: string;
let path: string;
beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), "keelyard-lock-"));
  path = join(dir, "keelyard.lock.yaml");
  return () => rmSync(dir, { recursive: true });
});

const section = {
  fleet: "demo",
  id: "0012e4",
  choices: {
    subnets: { "main/c10": { pods: "10.64.2.0/23", nodes: "10.0.1.0/28" }, "main/c9": { nodes: "10.0.0.0/28" } },
  },
};

const text = `# What Keelyard chose for this fleet. Commit it with the fleet file.
version: 1
environments:
  default:
    fleet: demo
    id: "0012e4"
    choices:
      subnets:
        main/c9: { nodes: 10.0.0.0/28 }
        main/c10: { nodes: 10.0.1.0/28, pods: 10.64.2.0/23 }
`;

test.each([
  ["/a/keelyard.yaml", "/a/keelyard.lock.yaml"],
  ["/a/prod.eu.yml", "/a/prod.eu.lock.yaml"],
  ["/a/fleet.json", "/a/fleet.lock.yaml"],
  ["/a.b/fleet", "/a.b/fleet.lock.yaml"],
])("the lock of %s is %s", (file, lock) => expect(lockFilePath(file)).toBe(lock));

test("is sorted, with a line an owner, and is not rewritten without a change", async () => {
  expect(await writeLockSection(path, undefined, section)).toBe(true);
  expect(readFileSync(path, "utf8")).toBe(text);
  writeFileSync(path, `${text}# a remark\n`);
  expect(await writeLockSection(path, undefined, section)).toBe(false);
  expect(readFileSync(path, "utf8")).toContain("a remark");
});

test("environments that write at once keep each other's sections, and the last to go takes the file along", async () => {
  const names = ["dev", "prod", "stage", "test"];
  await Promise.all(names.map((name) => writeLockSection(path, name, section)));
  expect([...(await readLockFile(path)).keys()]).toEqual(names);
  for (const name of names) await writeLockSection(path, name, undefined);
  expect(readdirSync(dir)).toEqual([]);
});

test("a link stays a link", async () => {
  writeFileSync(join(dir, "real.yaml"), text);
  symlinkSync("real.yaml", path);
  await writeLockSection(path, "dev", section);
  expect(lstatSync(path).isSymbolicLink()).toBe(true);
  expect(readFileSync(join(dir, "real.yaml"), "utf8")).toContain("  dev:");
});

test("any text comes back as it was, also to another YAML reader", () => {
  const word = fc.oneof(
    fc.string({ unit: "grapheme", maxLength: 8 }),
    fc.string(),
    fc.constantFrom("null", "No", "1e3", "010", "a: b", "a,b", "<<", "~", "\u007f", "\ufffd"),
  );
  const key = word.filter((one) => one !== "<<");
  const property = fc.property(key, key, word, (owner, field, value) => {
    const choices = { kind: { [owner]: { [field]: value } } };
    const written = formatLock(new Map([["dev", { ...section, choices }]]));
    expect(parseLock("lock", written).get("dev")?.choices).toEqual(choices);
    expect(parse(written).environments.dev.choices).toEqual(choices);
  });
  fc.assert(property, { seed: 9, numRuns: 200 });
});

test.each([
  ["CRLF and a byte order mark", `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
  ["JSON", JSON.stringify(parse(text))],
  ["an id that has lost its quotes", text.replace('"0012e4"', "0012e4")],
])("reads the same with %s", async (_, content) => {
  writeFileSync(path, content);
  expect((await readLockFile(path)).get("default")).toEqual(section);
});

test.each([
  [
    "lock-conflict",
    9,
    "merge conflict",
    text.replace("        main/c9", "<<<<<<< HEAD\n=======\n>>>>>>> other\n        main/c9"),
  ],
  ["lock-conflict", 9, "merge conflict", text.replace("        main/c9", "=======\n        main/c9")],
  ["lock-damaged", 10, "already set on line 9", text.replace("c10", "c9")],
  ["lock-damaged", 7, "no key choises", text.replace("choices", "choises")],
  ["lock-damaged", 5, "lost its id", text.replace(/ +id: .*\n/, "")],
  ["lock-damaged", 5, "a fleet's name", text.replace("demo", "DEMO")],
  ["lock-damaged", 6, "hex", text.replace("0012e4", "my id")],
  ["lock-damaged", 9, "main/c9 must be a map", text.replace("{ nodes: 10.0.0.0/28 }", "10.0.0.0/28")],
  ["lock-damaged", 9, "nodes must be one value", text.replace("10.0.0.0/28", "[10.0.0.0/28]")],
  ["lock-damaged", 2, "lost its version", text.replace("version: 1\n", "")],
  ["lock-damaged", 1, "empty", ""],
  ["lock-too-new", 2, "version 2", text.replace("version: 1", "version: 2\nnovelty: true")],
])("%s on line %i: %s, and the file is left as it is", async (code, line, words, content) => {
  writeFileSync(path, content);
  const diagnostics = [{ code, file: path, line, message: expect.stringContaining(words), hint: expect.any(String) }];
  await expect(readLockFile(path)).rejects.toMatchObject({ diagnostics });
  await expect(writeLockSection(path, "dev", section)).rejects.toMatchObject({ diagnostics });
  expect(readFileSync(path, "utf8")).toBe(content);
  expect(existsSync(`${path}.lock`)).toBe(false);
});
