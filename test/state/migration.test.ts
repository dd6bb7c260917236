import { cpSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Backend } from "../../src/state/backend.ts";
import { FleetStore } from "../../src/state/fleet-store.ts";
import { Keyring } from "../../src/state/keyring.ts";
import { appliedPlace, type Place, placeOf, withDeclaredPlace } from "../../src/state/place.ts";
import type { StateStore } from "../../src/state/store.ts";
import { refusal } from "../support/refusal.ts";
import { aRecord, type Kind, kinds, locked, lockRequest, remoteKinds, teams } from "./team.ts";

const newTeam = teams();
const tofuState = '{"version":4,"serial":7,"lineage":"tell-tale","resources":[]}';
const moves = kinds.flatMap((from) => kinds.filter((to) => to !== from).map((to) => [from, to] as const));

async function applied(kind: Kind, ...others: Kind[]) {
  const team = await newTeam(kind, ...others);
  const store = await team.open(kind);
  await locked(store, () => store.writeRecord(aRecord(1)));
  await locked(store, async () => {
    await store.writeRecord(aRecord(2));
    await store.writeFile("openshift/a/note", "tell-tale");
  });
  await team.backend(kind).write("tofu/openshift/a/default.tfstate", Buffer.from(tofuState));
  return { ...team, knownPlaces: team.known(kind) };
}

async function expectWhole(store: StateStore) {
  expect(await store.readRecord()).toEqual(aRecord(2));
  expect(String(await store.readFile("openshift/a/note"))).toBe("tell-tale");
  expect(String(await store.readTofuState("openshift/a"))).toBe(tofuState);
}

describe.each(moves)("from %s to %s", (from, to) => {
  test("a reader moves nothing, a writer moves all, and an old checkout is told", async () => {
    const { knownPlaces, ...team } = await applied(from, to);
    const reader = await team.open(to, { knownPlaces });
    await expectWhole(reader);
    expect(await reader.pendingMove()).toEqual({ place: { from: (await team.open(from)).place, to: reader.place } });
    expect(await team.dump(to)).toEqual({});

    await locked(await team.open(to, { knownPlaces }), expectWhole);
    await expectWhole(await team.open(to, { checkout: to === "local" ? "first" : "second" }));
    expect(Object.keys(await team.dump(to))).toHaveLength(4);
    expect(Object.values(await team.dump(from))).toEqual([expect.stringContaining("movedTo")]);
    expect(JSON.stringify(await team.dump(from))).not.toMatch(/tell-tale|pg-pass/);

    const stale = await team.open(from, { knownPlaces });
    expect((await refusal(stale.readRecord())).code).toBe("state-moved");
    expect((await refusal(locked(stale))).code).toBe("state-moved");

    await locked(await team.open(from, { knownPlaces: team.known(to) }), expectWhole);
    expect(Object.keys(await team.dump(to))).toHaveLength(1);
  });

  test("nothing moves while a run holds the old place", async () => {
    const { knownPlaces, ...team } = await applied(from, to);
    const held = await (await team.open(from)).lock(lockRequest());
    expect((await refusal(locked(await team.open(to, { knownPlaces })))).code).toBe("state-locked");
    await held.release();
    expect(await team.dump(to)).toEqual({});
  });

  test("a move that stops at any write loses nothing, and the next run finishes it", async () => {
    for (let allowed = 0, stopped = true; stopped; allowed++) {
      const { knownPlaces, ...team } = await applied(from, to);
      const backends = { local: team.backend("local"), [from]: team.backend(from), [to]: team.backend(to) };
      let writes = 0;
      for (const backend of Object.values(backends)) {
        for (const method of ["write", "remove"] as const) {
          const real = backend[method].bind(backend) as (...args: unknown[]) => Promise<never>;
          backend[method] = (key: string, ...rest: unknown[]) =>
            key !== "lock.json" && writes++ >= allowed ? Promise.reject(new Error("stopped")) : real(key, ...rest);
        }
      }
      const backendAt = async (place: Place) => backends[place.backend] as Backend;
      const keyring = new Keyring(undefined, undefined);
      const search = { home: placeOf(team.places[to]), known: knownPlaces, keyring, backendAt };
      const store = new FleetStore(search, await backendAt(search.home), join(team.dir, "first"), async () => {});
      await locked(store).catch((thrown) => expect(thrown.message).toBe("stopped"));
      stopped = writes > allowed;
      expect(stopped || allowed > 6).toBe(true);

      await expectWhole(await team.open(to, { knownPlaces }));
      await locked(await team.open(to, { knownPlaces }), expectWhole);
      expect(Object.keys(await team.dump(to))).toHaveLength(4);
      const left = Object.values(await team.dump(from)).map((text) => Object.keys(JSON.parse(text)));
      expect(left, `after ${allowed} writes`).toEqual([["version", "movedTo", "movedAt"]]);
    }
  });
});

describe("state never starts empty by accident", () => {
  test.each(kinds)("in a second checkout of local state, with %s in the file", async (kind) => {
    const { knownPlaces, ...team } = await applied("local", kind);
    const store = await team.open(kind, { knownPlaces, checkout: "second" });
    expect(await refusal(locked(store))).toMatchObject({
      code: "state-missing",
      hint: expect.stringContaining("the checkout that applied it"),
    });
  });

  test.each(remoteKinds)("when the record in %s has been deleted", async (kind) => {
    const { knownPlaces, ...team } = await applied(kind);
    const backend = team.backend(kind);
    for (const key of ["record.json", ...(await backend.list("history/"))]) await backend.remove(key);
    expect(await refusal((await team.open(kind, { knownPlaces })).readRecord())).toMatchObject({
      code: "state-missing",
      notes: expect.arrayContaining([expect.stringContaining("keelyard adopt '*'")]),
    });
  });

  test.each(kinds)("when only the record in %s is gone, and there is no lock file", async (kind) => {
    const team = await applied(kind);
    await team.backend(kind).remove("record.json");
    expect(await refusal(locked(await team.open(kind)))).toMatchObject({
      code: "state-damaged",
      hint: expect.stringContaining("history/"),
    });
  });

  test.each(remoteKinds)("when `state` is dropped after CI applied to %s with a frozen lock file", async (kind) => {
    const team = await applied(kind);
    const knownPlaces = withDeclaredPlace(undefined, team.places[kind]);
    await expectWhole(await team.open("local", { knownPlaces, checkout: "second" }));
  });

  test("when the bucket's name is mistyped", async () => {
    const team = await newTeam("gcs");
    const store = await team.open("gcs", { settings: { gcs: { bucket: "no-such-bucket", prefix: "" } } });
    expect(await refusal(store.readRecord())).toMatchObject({
      code: "state-unreachable",
      hint: expect.stringContaining("gs://no-such-bucket"),
    });
  });

  test("when the prefix is changed", async () => {
    const { knownPlaces, ...team } = await applied("gcs");
    const settings = { gcs: { bucket: team.bucket, prefix: "/new//place/" } };
    await locked(await team.open("gcs", { knownPlaces, settings, checkout: "second" }), expectWhole);
    expect(Object.keys(await team.dump("gcs"))).toContain("new/place/shop/prod/record.json");
  });

  test("when the old place cannot be reached", async () => {
    const team = await newTeam("gcs");
    const knownPlaces = appliedPlace({ gcs: { bucket: "deleted-bucket", prefix: "" } });
    const problem = await refusal(locked(await team.open("gcs", { knownPlaces })));
    expect(problem.notes?.at(-1)).toContain("the state may still be in gs://deleted-bucket/");
    expect(await team.dump("gcs")).toEqual({});
  });

  test("when the lock file names a place that this release does not know", async () => {
    const store = await (await newTeam()).open("local", { knownPlaces: { "s3://x": { backend: "s3" } } });
    expect((await refusal(store.readRecord())).message).toContain('"s3://x"');
  });
});

describe.each(remoteKinds)("local state beside a record in %s", (kind) => {
  test("is refused if it is another fleet's", async () => {
    const team = await applied(kind);
    const other = await team.open("local", { checkout: "second" });
    await locked(other, () => other.writeRecord(aRecord(1, { id: "decade" })));
    expect((await refusal(locked(await team.open(kind, { checkout: "second" })))).code).toBe("state-conflict");
  });

  test("is passed over if it is an old copy, and refused if it has gone further", async () => {
    const team = await applied("local", kind);
    cpSync(join(team.dir, "first"), join(team.dir, "copy"), { recursive: true });
    await locked(await team.open(kind));
    await expectWhole(await team.open(kind, { checkout: "copy" }));

    await locked(await team.open("local", { checkout: "copy" }), (store) => store.writeRecord(aRecord(3)));
    expect((await refusal(locked(await team.open(kind, { checkout: "copy" })))).code).toBe("state-conflict");
  });
});
