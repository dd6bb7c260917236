import { expect, test } from "vitest";
import { LeaseWatch } from "../../src/kubeadm/leases.ts";

const now = Date.parse("2026-01-01T12:00:00Z");

function lease(ageSeconds: number, name = "cp1", leaseDurationSeconds = 40) {
  const renewTime = new Date(now - ageSeconds * 1000).toISOString().replace("Z", "000Z");
  return { metadata: { name }, spec: { renewTime, leaseDurationSeconds } };
}

test.each([
  { age: 10, duration: 40, isCurrent: true },
  { age: -5, duration: 40, isCurrent: true },
  { age: 21, duration: 40, isCurrent: false },
  { age: 49, duration: 40, isCurrent: false },
  { age: 49, duration: 200, isCurrent: true },
])("a lease of $duration s that was renewed $age s ago is current: $isCurrent", ({ age, duration, isCurrent }) => {
  expect(new LeaseWatch().isCurrent(lease(age, "cp1", duration), now)).toBe(isCurrent);
});

test("on a node whose clock was set back, a lease counts once the wait has seen it renewed", () => {
  const watch = new LeaseWatch();
  expect(watch.isCurrent(lease(3600), now)).toBe(false);
  expect(watch.isCurrent(lease(3600), now)).toBe(false);
  expect(watch.isCurrent(lease(3590), now)).toBe(true);
  expect(watch.isCurrent(lease(3590, "cp2"), now)).toBe(false);
});
