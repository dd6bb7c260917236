import { type Backend, contentKeys, folders, recordKey, swap } from "./backend.ts";
import type { Keyring } from "./keyring.ts";
import type { Search, StateLocation } from "./locate.ts";
import { localPlace, nameOf, type Place, parsePlaces } from "./place.ts";
import { changedMeanwhile, damaged, secretsNeedPassphrase } from "./problems.ts";
import { pointerTo, readSlot } from "./stored-record.ts";

/**
 * Brings the state from `from` to `to`, under the keyring's passphrase; the caller holds the lock of each. The two may
 * be one place. The record goes last, so whatever stops this, the next run finds the work still to be done.
 */
export async function migrate(
  from: StateLocation,
  to: { place: Place; backend: Backend },
  keyring: Keyring,
): Promise<void> {
  const { backend: source, slot } = from;
  const target = to.backend;
  if (!slot?.record) return;
  const keys = await contentKeys(source);
  const secret = keys.find((key) => key.startsWith(folders.secrets));
  if (secret && target.remote && keyring.passphrase === undefined) {
    throw secretsNeedPassphrase(secret.slice(folders.secrets.length), target.title);
  }
  const record = await keyring.reseal(recordKey, slot.record, source.title);

  if (source === target) {
    for (const key of keys) await copy(key, source, target, keyring);
    await replaceRecord(target, record, slot.version);
    return;
  }

  const replaced = await readSlot(target);
  if (replaced && !replaced.movedTo) throw changedMeanwhile(target.title);
  for (const key of await contentKeys(target)) await target.remove(key);
  for (const key of keys) await copy(key, source, target, keyring);
  // The old place is closed before the new one opens, so that there are never two that can be written.
  const closed = await replaceRecord(source, pointerTo(to.place, record), slot.version);
  await replaceRecord(target, record, replaced?.version ?? null);
  await vacate(source, to.place, closed);
}

/** Deletes the old copy that a move leaves behind if it is interrupted after the state has arrived at home. */
export async function finishMoves({ home, known, backendAt }: Search): Promise<void> {
  for (const place of [...parsePlaces(known).map(({ place }) => place), localPlace]) {
    if (nameOf(place) === nameOf(home)) continue;
    // A place that the state has left may since have been deleted, or its secret withdrawn.
    const backend = await backendAt(place).catch(() => undefined);
    const slot = backend && (await readSlot(backend).catch(() => undefined));
    if (backend && slot?.record && slot.movedTo && nameOf(slot.movedTo) === nameOf(home)) {
      await vacate(backend, home, slot.version);
    }
  }
}

async function vacate(backend: Backend, movedTo: Place, pointerVersion: string): Promise<void> {
  for (const key of await contentKeys(backend)) await backend.remove(key);
  await replaceRecord(backend, pointerTo(movedTo), pointerVersion);
}

async function copy(key: string, source: Backend, target: Backend, keyring: Keyring): Promise<void> {
  const stored = await source.read(key);
  if (!stored) return;
  const content = await keyring.reseal(key, stored.content, source.title);
  await target.write(key, content);
  if (!(await target.read(key))?.content.equals(content)) {
    throw damaged(`${key} in ${target.title}`, "it does not read back as written", "run the same command again");
  }
}

export async function replaceRecord(backend: Backend, content: Buffer, expected: string | null): Promise<string> {
  const version = await swap(backend, recordKey, content, expected);
  if (version === undefined) throw changedMeanwhile(backend.title);
  return version;
}
