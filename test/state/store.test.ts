import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { refusal } from "../support/refusal.ts";
import { aRecord, kinds, locked, teams } from "./team.ts";

const newTeam = teams();

describe.each(kinds)("%s state", (kind) => {
  test("is not created by reading", async () => {
    const team = await newTeam(kind);
    const store = await team.open(kind);
    expect(await store.readRecord()).toBeUndefined();
    expect(await store.readFile("a/b")).toBeUndefined();
    expect(await store.readTofuState("gcp")).toBeUndefined();
    await store.tofuBackend("gcp");
    expect(await store.breakLock()).toBeUndefined();
    expect(await team.dump(kind)).toEqual({});
    expect(readdirSync(team.dir)).toEqual([]);
  });

  test("gives back the record, fields of a later release included", async () => {
    const team = await newTeam(kind);
    const record = { ...aRecord(1, { units: { gcp: { note: "ü \u0000 \\x00 '" } } }), later: [1] };
    await locked(await team.open(kind), (store) => store.writeRecord(record));
    expect(await (await team.open(kind)).readRecord()).toEqual(record);
  });

  test("keeps files byte for byte, until they are removed", async () => {
    const team = await newTeam(kind);
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    const name = "kubeadm/lab/a b%2F?#_ü";
    await locked(await team.open(kind), async (store) => {
      await store.writeFile(name, "earlier");
      await store.writeFile(name, bytes);
      await store.writeFile("empty", "");
      await store.writeFile("gone", "soon");
      await store.removeFile("gone");
      await store.removeFile("never-there");
      await expect(store.writeFile("../record.json", "x")).rejects.toThrow("cannot name");
    });
    const store = await team.open(kind);
    expect(await store.readFile(name)).toEqual(bytes);
    expect(await store.readFile("empty")).toEqual(Buffer.alloc(0));
    expect(await store.readFile("gone")).toBeUndefined();
  });

  test("takes no write before the run is approved", async () => {
    const team = await newTeam(kind);
    const store = await team.open(kind);
    for (const write of [
      () => store.writeRecord(aRecord(1)),
      () => store.writeFile("a", "b"),
      () => store.removeFile("a"),
    ]) {
      await expect(write()).rejects.toThrow("before the run is approved");
    }
    expect(await team.dump(kind)).toEqual({});
  });

  test("refuses a write over a record that this run has not read", async () => {
    const team = await newTeam(kind);
    const [slow, quick] = [await team.open(kind), await team.open(kind)];
    await slow.beginWrites();
    for (const serial of [1, 2]) {
      await slow.readRecord();
      await locked(quick, () => quick.writeRecord(aRecord(serial)));
      expect((await refusal(slow.writeRecord(aRecord(9)))).code).toBe("state-changed");
    }
    expect((await slow.readRecord())?.serial).toBe(2);
  });

  test("keeps the record as each of the last 30 runs found it", async () => {
    const team = await newTeam(kind);
    for (let run = 1; run <= 33; run++) {
      await locked(await team.open(kind), async (store) => {
        await store.writeRecord(aRecord(run * 10));
        await store.writeRecord(aRecord(run * 10 + 1));
      });
    }
    await locked(await team.open(kind));
    const history = Object.entries(await team.dump(kind)).filter(([name]) => name.includes("history/"));
    const serials = history.sort().map(([, text]) => JSON.parse(text).serial);
    expect(serials).toEqual(Array.from({ length: 30 }, (_, index) => 31 + index * 10));
  });

  test.each([
    ['{"version": 2}', "state-too-new", "has format 2"],
    ['{"keelyard":"encrypted","version":2}', "state-too-new", "has format 2"],
    ['{"version": 2, "movedTo": {"backend": "s3"}}', "state-too-new", "has format 2"],
    ['{"version": 1, "movedTo": {}}', "state-damaged", "but not where to"],
    ['{"version": 1, "fle', "state-damaged", "it is not JSON"],
    ["", "state-damaged", "it is not JSON"],
    [JSON.stringify({ ...aRecord(1), clusters: [] }), "state-damaged", "clusters"],
  ])("refuses the record %j, and leaves it as it is", async (text, code, words) => {
    const team = await newTeam(kind);
    await team.backend(kind).write("record.json", Buffer.from(text));
    const store = await team.open(kind, { passphrase: "FIRST" });
    for (const work of [() => store.readRecord(), () => locked(store)]) {
      expect(await refusal(work())).toMatchObject({ code, message: expect.stringContaining(words) });
    }
    expect(Object.values(await team.dump(kind))).toEqual([text]);
  });
});

test.each(kinds.slice(1))("fleets and environments that share a %s place do not meet", async (kind) => {
  const team = await newTeam(kind);
  const scopes = [
    ["shop", "prod"],
    ["shop", "prod-2"],
    ["shop", "prod.eu"],
    ["shop.prod", "eu"],
    ["shop", undefined],
    ["sho_", "prod"],
  ] as const;
  const open = (index: number) =>
    team.open(kind, { fleet: scopes[index]?.[0], environment: scopes[index]?.[1], checkout: `c${index}` });
  for (const index of scopes.keys()) {
    await locked(await open(index), async (store) => {
      expect(await store.readRecord()).toBeUndefined();
      await store.writeRecord(aRecord(index));
      await store.writeFile("note", `${index}`);
    });
  }
  for (const index of scopes.keys()) expect(String(await (await open(index)).readFile("note"))).toBe(`${index}`);
});

test("local state is for its owner's eyes alone", async () => {
  const team = await newTeam();
  await locked(await team.open("local"), async (store) => {
    await store.writeRecord(aRecord(1));
    await store.writeFile("kubeadm/lab/ssh-key", "key", { secret: true });
    await store.tofuBackend("gcp");
    const paths = readdirSync(team.dir, { recursive: true, encoding: "utf8" });
    expect(paths.length).toBeGreaterThan(8);
    expect(paths.filter((path) => statSync(join(team.dir, path)).mode & 0o077)).toEqual([]);
  });
});
