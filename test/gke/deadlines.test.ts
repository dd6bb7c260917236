import { expect, onTestFinished, test, vi } from "vitest";
import { awaitOperations, operateAll } from "../../src/platforms/gcp/api/operations.ts";
import { deleteRecords } from "../../src/platforms/gcp/dns/records.ts";
import type { GcpRun } from "../../src/platforms/gcp/run.ts";
import { refusal } from "../support/refusal.ts";

/** A run whose every call takes an hour by the clock, and gives this reply. */
function stuckRun(reply: unknown): GcpRun {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const answer = async () => {
    vi.setSystemTime(Date.now() + 3_600_000);
    return reply;
  };
  const client = { call: answer, list: answer, pollMs: 1 };
  return { client, signal: new AbortController().signal, emit() {} } as unknown as GcpRun;
}

test("the wait for an operation on a cluster ends", async () => {
  const run = stuckRun([{ status: "RUNNING", targetLink: "https://x/v1/projects/1/zones/z/clusters/web/nodePools/a" }]);
  expect(await refusal(awaitOperations(run, ["projects/p/locations/z/clusters/web"]))).toMatchObject({
    code: "gcp-timeout",
    message: "an operation on web has not finished after 240 minutes",
  });
});

test("the wait for a Compute operation ends", async () => {
  const run = stuckRun({ status: "RUNNING", selfLink: "projects/p/global/operations/1" });
  expect(await refusal(operateAll(run, "DELETE", ["projects/p/global/firewalls/a"]))).toMatchObject({
    code: "gcp-timeout",
  });
});

test("the wait for a change of DNS records ends", async () => {
  const run = stuckRun({ id: "1", status: "pending" });
  const records = [{ name: "a.example.com.", type: "A", rrdatas: ["192.0.2.1"] }];
  expect(await refusal(deleteRecords(run, { project: "p", name: "apps" }, records))).toMatchObject({
    code: "gcp-timeout",
  });
});
