import fc from "fast-check";
import { expect, test } from "vitest";
import { readBackup } from "../../src/kubeadm/backup.ts";
import { backupArchive } from "./archive.ts";

test("a backup gives its snapshot and its keys", async () => {
  const backup = await readBackup(backupArchive(), "it");
  expect(backup).toMatchObject({
    version: "1.34.1",
    createdAt: "2026-01-02T03:04:05Z",
    keys: { "etcd/ca.key": "the etcd/ca.key" },
  });
  expect(backup.snapshot.toString()).toBe("a snapshot");
});

test.each([
  ["echo >>etcd.db", "etcd.db does not match its checksum"],
  ["rm pki/sa.key", "it lacks pki/sa.key"],
  ["rm SHA256SUMS", "does not match its checksum"],
  ["ln -sf /etc/hostname pki/ca.key", "pki/ca.key does not match"],
])("one that was changed with `%s` is refused", async (tamper, words) => {
  await expect(readBackup(backupArchive({}, tamper), "it")).rejects.toThrow(words);
});

test("a newer format asks for a newer Keelyard", async () => {
  await expect(readBackup(backupArchive({ format: 2 }), "it")).rejects.toThrow("has format 2");
});

test("any cut is refused, and any flipped bit is refused or harmless", async () => {
  const archive = backupArchive();
  const sound = await readBackup(archive, "it");
  const property = fc.asyncProperty(fc.nat(archive.length - 1), fc.nat(7), async (place, bit) => {
    await expect(readBackup(archive.subarray(0, place), "it")).rejects.toThrow("no sound backup");
    const flipped = Buffer.from(archive);
    flipped.writeUInt8(archive.readUInt8(place) ^ (1 << bit), place);
    await readBackup(flipped, "it").then(
      (read) => expect(read).toEqual(sound),
      ({ message }) => expect(message).toContain("no sound backup"),
    );
  });
  await fc.assert(property, { seed: 9, numRuns: 200, examples: [[0, 0]] });
});
