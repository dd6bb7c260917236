import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { type Backend, checkedName, folders, recordKey, swap, tofuKey, toJson } from "./backend.ts";
import { locate, type Search, type StateLocation } from "./locate.ts";
import { breakLock, type Lock, takeLock } from "./lock.ts";
import { finishMoves, migrate } from "./migrate.ts";
import { changedMeanwhile, secretsNeedPassphrase } from "./problems.ts";
import type { FleetRecord } from "./record.ts";
import type { HeldLock, LockRequest, StateStore, TofuBackend } from "./store.ts";
import { keepEarlierRecord, openRecord, readSlot } from "./stored-record.ts";
import { encryptionConfig, headOf } from "./tofu-encryption.ts";

const placeholderLineage = "keelyard-";

/** Reads the state wherever and however it is kept now. Taking the lock brings it to where the fleet file wants it. */
export class FleetStore implements StateStore {
  readonly keepsSecrets: boolean;
  readonly close: () => Promise<void>;
  readonly #search: Search;
  readonly #home: Backend;
  readonly #localDir: string;
  #location: Promise<StateLocation> | undefined;
  #held: Lock | undefined;
  /** The version of the record that the next write replaces. */
  #version: string | null = null;
  /** The record as this run found it, until its first write has kept a copy. */
  #earlier: { stored: Buffer; serial: number } | undefined;
  #hasWritten = false;

  constructor(search: Search, home: Backend, localDir: string, close: () => Promise<void>) {
    this.#search = search;
    this.#home = home;
    this.#localDir = localDir;
    this.keepsSecrets = !home.remote || search.keyring.passphrase !== undefined;
    this.close = close;
  }

  get place(): string {
    return this.#home.title;
  }

  async leaving(): Promise<string | undefined> {
    const { backend } = await this.#located();
    return backend === this.#home ? undefined : backend.title;
  }

  async readRecord(): Promise<FleetRecord | undefined> {
    this.#location = locate(this.#search);
    const { backend, slot } = await this.#location;
    this.#version = slot?.version ?? null;
    if (!slot?.record) return undefined;
    const { record } = await openRecord(slot.record, this.#search.keyring, backend.title);
    if (!this.#hasWritten) this.#earlier = { stored: slot.record, serial: record.serial };
    return record;
  }

  async writeRecord(record: FleetRecord): Promise<void> {
    const backend = await this.#writable();
    const { keyring } = this.#search;
    const content = await keyring.seal(recordKey, toJson(record));
    if (this.#earlier) {
      const { stored, serial } = this.#earlier;
      await keepEarlierRecord(backend, await keyring.reseal(recordKey, stored, backend.title), serial);
      this.#earlier = undefined;
    }
    const version = await swap(backend, recordKey, content, this.#version);
    if (version === undefined) throw changedMeanwhile(backend.title);
    this.#version = version;
    this.#hasWritten = true;
  }

  async readFile(name: string): Promise<Buffer | undefined> {
    const { backend } = await this.#located();
    for (const key of [folders.secrets + checkedName(name), folders.files + name]) {
      const stored = await backend.read(key);
      if (stored) return (await this.#search.keyring.open(key, stored.content, backend.title)).content;
    }
    return undefined;
  }

  async writeFile(name: string, content: Buffer | string, options: { secret?: boolean } = {}): Promise<void> {
    if (options.secret && !this.keepsSecrets) throw secretsNeedPassphrase(name, this.place);
    const backend = await this.#writable();
    const [folder, other] = options.secret ? [folders.secrets, folders.files] : [folders.files, folders.secrets];
    const key = folder + checkedName(name);
    await backend.write(key, await this.#search.keyring.seal(key, Buffer.from(content)));
    await backend.remove(other + name);
  }

  async removeFile(name: string): Promise<void> {
    const backend = await this.#writable();
    for (const folder of [folders.files, folders.secrets]) await backend.remove(folder + checkedName(name));
  }

  async tofuBackend(root: string): Promise<TofuBackend> {
    const { backend } = await this.#located();
    const { keyring } = this.#search;
    const key = tofuKey(root);
    const stored = await backend.read(key);
    if (!stored && backend.remote) {
      // Where there is no state, `init` would create one under a lock of OpenTofu's own, which a kill leaves behind.
      if (!this.#held) return { config: { local: { path: join(this.#localDir, "absent.tfstate") } }, env: {} };
      await backend.write(key, await keyring.seal(key, placeholderState()), null);
    }
    const opened = stored && (await keyring.open(key, stored.content, backend.title));
    if (opened && this.#held && opened.passphrase !== keyring.passphrase) {
      await backend.write(key, await keyring.seal(key, opened.content));
    }
    const passphrase = opened && !this.#held ? opened.passphrase : keyring.passphrase;
    const { config, env } = await backend.tofu(root, this.#held !== undefined);
    return { config, env: passphrase === undefined ? env : { ...env, TF_ENCRYPTION: encryptionConfig(passphrase) } };
  }

  async readTofuState(root: string): Promise<Buffer | undefined> {
    const stored = await (await this.#located()).backend.read(tofuKey(root));
    return stored && !isPlaceholder(stored.content) ? stored.content : undefined;
  }

  async removeTofuState(root: string): Promise<void> {
    await (await this.#writable()).remove(tofuKey(root));
  }

  async lock(request: LockRequest): Promise<HeldLock> {
    // A run that is going to be refused should leave nothing in a mistyped place.
    await this.#located();
    const held = await takeLock(this.#home, this.#localDir, request);
    try {
      await this.#settle(request);
    } catch (thrown) {
      await held.release().catch(() => undefined);
      throw thrown;
    }
    this.#held = held;
    this.#hasWritten = false;
    const release = (): Promise<void> => {
      this.#held = undefined;
      return held.release();
    };
    return { ...held, release };
  }

  async breakLock(): Promise<string | undefined> {
    const holder = await breakLock(this.#home);
    // A move also takes the lock of the place that the state is leaving.
    const location = await this.#located().catch(() => undefined);
    const mover = location && location.backend !== this.#home ? await breakLock(location.backend) : undefined;
    return holder ?? mover;
  }

  async #settle(request: LockRequest): Promise<void> {
    const { keyring, home: place } = this.#search;
    const home = { place, backend: this.#home };
    const location = await locate(this.#search);
    this.#location = Promise.resolve(location);
    if (!location.slot?.record) return;
    const { passphrase } = await openRecord(location.slot.record, keyring, location.backend.title);

    if (location.backend === home.backend && !location.slot.movedTo) await finishMoves(this.#search);
    if (location.backend !== home.backend) {
      const old = await takeLock(location.backend, this.#localDir, request);
      try {
        const slot = await readSlot(location.backend);
        if (!slot?.record) throw changedMeanwhile(location.backend.title);
        request.onWait(`moving the state from ${location.backend.title} to ${this.place}`);
        await migrate({ ...location, slot }, home, keyring);
      } finally {
        await old.release();
      }
    } else if (passphrase !== keyring.passphrase || location.slot.movedTo) {
      request.onWait(`storing the state ${keyring.passphrase === undefined ? "unencrypted" : "under its passphrase"}`);
      await migrate(location, home, keyring);
    } else return;
    await this.readRecord();
  }

  #located(): Promise<StateLocation> {
    this.#location ??= locate(this.#search);
    return this.#location;
  }

  async #writable(): Promise<Backend> {
    await this.#held?.check();
    this.#held?.lost.throwIfAborted();
    return (await this.#located()).backend;
  }
}

function placeholderState(): Buffer {
  const lineage = placeholderLineage + randomUUID();
  return toJson({ version: 4, serial: 0, lineage, outputs: {}, resources: [] });
}

function isPlaceholder(state: Buffer): boolean {
  const { serial, lineage } = headOf(state);
  return serial === 0 && lineage?.startsWith(placeholderLineage) === true;
}
