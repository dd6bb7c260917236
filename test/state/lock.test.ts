import { spawn } from "node:child_process";
import { once } from "node:events";
import { hostname, userInfo } from "node:os";
import { describe, expect, onTestFinished, test } from "vitest";
import { refusal } from "../support/refusal.ts";
import { aRecord, type Kind, kinds, locked, lockRequest, teams } from "./team.ts";

const newTeam = teams();
const patiently = { timeout: 120_000 };

async function holdElsewhere(team: Awaited<ReturnType<typeof newTeam>>, kind: Kind, withChild = false) {
  const job = JSON.stringify({ options: team.options(kind), secrets: team.secrets, withChild });
  const holder = spawn(process.execPath, ["--import", "tsx", "test/state/lock-holder.ts", job], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void holder.kill("SIGKILL"));
  const [line] = await once(holder.stdout, "data");
  const kill = () => holder.kill("SIGKILL") && once(holder, "exit");
  return { pid: holder.pid, child: Number(line), kill };
}

describe.each(kinds)("the lock on %s state", (kind) => {
  test("goes to exactly one of many that ask together", async () => {
    const team = await newTeam(kind);
    const stores = await Promise.all(Array.from({ length: 6 }, () => team.open(kind)));
    const results = await Promise.allSettled(stores.map((store) => store.lock(lockRequest())));
    const codes = results.map((result) => (result.status === "fulfilled" ? "held" : result.reason.diagnostics[0].code));
    expect(codes.sort()).toEqual(["held", ...Array(5).fill("state-locked")]);
    for (const result of results) if (result.status === "fulfilled") await result.value.release();
    expect(await team.dump(kind)).toEqual({});
  });

  test("names its holder and since when, stops no reader, and outlives a killed run until its child ends", async () => {
    const team = await newTeam(kind);
    const store = await team.open(kind);
    await locked(store, () => store.writeRecord(aRecord(1)));
    const before = Date.now() - 1000;
    const holder = await holdElsewhere(team, kind, true);

    const { code, message } = await refusal(store.lock(lockRequest()));
    const [, who, since] = /^the state is locked by (.+) since (.+)$/.exec(message) ?? [];
    expect([code, who]).toEqual(["state-locked", `${userInfo().username}@${hostname()} (destroy, pid ${holder.pid})`]);
    expect(Date.parse(since ?? "")).toSatisfy((time: number) => time >= before && time <= Date.now());
    expect((await store.readRecord())?.serial).toBe(1);

    await holder.kill();
    const request = lockRequest();
    const taking = store.lock(request);
    await expect
      .poll(() => request.messages, patiently)
      .toEqual([expect.stringContaining(`pid ${holder.child} to end`)]);
    process.kill(holder.child, "SIGKILL");
    await (await taking).release();
    expect(request.messages[1]).toContain(`took over the lock of a run that has died: ${who}`);
  });

  test("is waited for, until it is free, the time is up or the wait is interrupted", async () => {
    const team = await newTeam(kind);
    const held = await (await team.open(kind)).lock(lockRequest());
    const store = await team.open(kind);
    expect((await refusal(store.lock(lockRequest({ timeoutMs: 300 })))).notes).toContain("waited 0.3 s");

    const interrupt = new AbortController();
    const request = lockRequest({ timeoutMs: 600_000, signal: interrupt.signal, onWait: () => interrupt.abort() });
    await expect(store.lock(request)).rejects.toMatchObject({ name: "AbortError" });

    const second = await store.lock(lockRequest({ timeoutMs: 600_000, onWait: () => void held.release() }));
    await second.release();
    expect(await team.dump(kind)).toEqual({});
  });

  test.each([
    ["another machine", { boot: "another-boot", host: "ci-runner-7" }, "ci-runner-7"],
    ["a machine of the same name", { boot: "another-boot" }, hostname()],
    ["another container", { pidNamespace: "pid:[1]" }, hostname()],
    ["a later format", { version: 2 }, "cannot identify"],
  ])("of %s is never taken for dead, and unlock breaks it", async (_, differences, words) => {
    const team = await newTeam(kind);
    const [store, backend] = [await team.open(kind), team.backend(kind)];
    const own = await locked(store, async () => JSON.parse(String((await backend.read("lock.json"))?.content)));
    await backend.write("lock.json", Buffer.from(JSON.stringify({ ...own, pid: 2 ** 22 + 1, ...differences })));

    expect((await refusal(store.lock(lockRequest()))).message).toContain(words);
    expect(await store.breakLock()).toContain(words);
    expect(await locked(store, async () => "held")).toBe("held");
  });

  test("stops a holder's writes once it is broken, and that holder does not release the next one's", async () => {
    const team = await newTeam(kind);
    const [first, second] = [await team.open(kind), await team.open(kind)];
    const broken = await first.lock(lockRequest());
    await first.beginWrites();
    await second.breakLock();
    const next = await second.lock(lockRequest({ command: "destroy" }));

    expect((await refusal(first.writeRecord(aRecord(1)))).code).toBe("state-lock-lost");
    expect(broken.lost.aborted).toBe(true);
    await broken.release();
    expect((await refusal(first.lock(lockRequest()))).message).toContain("(destroy,");
    await next.release();
  });
});

test("a holder that writes nothing notices by itself that its lock was broken", async () => {
  const team = await newTeam();
  const held = await (await team.open("local")).lock(lockRequest());
  await (await team.open("local")).breakLock();
  await expect.poll(() => held.lost.aborted, patiently).toBe(true);
});

test.each([
  ["whose pid now belongs to another process", { started: "1" }],
  ["from before this machine restarted", { boot: "an-earlier-boot" }],
])("a holder %s is dead", async (_, differences) => {
  const team = await newTeam();
  const backend = team.backend("local");
  await (await team.open("local")).lock(lockRequest());
  const own = JSON.parse(String((await backend.read("lock.json"))?.content));
  await backend.write("lock.json", Buffer.from(JSON.stringify({ ...own, ...differences })));
  expect(await locked(await team.open("local"), async () => "held")).toBe("held");
  expect(await team.dump("local")).toEqual({});
});

test("of many that find a dead holder, exactly one takes over", async () => {
  const team = await newTeam();
  await (await holdElsewhere(team, "local")).kill();
  const stores = await Promise.all(Array.from({ length: 6 }, () => team.open("local")));
  const results = await Promise.allSettled(stores.map((store) => store.lock(lockRequest())));
  expect(results.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
});
