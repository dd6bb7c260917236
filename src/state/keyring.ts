import { randomBytes, scrypt } from "node:crypto";
import { z } from "zod";
import { parseJson } from "../base/json.ts";
import { error } from "../diagnostics/diagnostic.ts";
import { KeelyardError } from "../diagnostics/failure.ts";
import { decrypt, encrypt } from "./aes-gcm.ts";
import { folders, recordKey, rootOf } from "./backend.ts";
import { damaged, refuseNewer } from "./problems.ts";
import { decryptState, encryptState, isEncryptedState } from "./tofu-encryption.ts";

/** OpenTofu's own limit. */
const shortestPassphrase = 16;

/** Format 1 is AES-256-GCM under a key from scrypt with these costs. */
const scryptCost = { N: 2 ** 15, r: 8, p: 3, maxmem: 64 * 1024 ** 2 };
const envelopeStart = '{"keelyard":"encrypted",';
const envelopeSchema = z.object({ version: z.literal(1), salt: z.string(), data: z.string() });

export interface Opened {
  content: Buffer;
  /** What it was stored under; undefined if it was not encrypted. */
  passphrase: string | undefined;
}

/** Opens what is stored under the passphrase, the previous one or none, and seals with the passphrase. */
export class Keyring {
  readonly passphrase: string | undefined;
  readonly #previous: string | undefined;
  readonly #keys = new Map<string, Promise<Buffer>>();
  /** One salt serves a whole store, so that a command derives one key. */
  #salt: string | undefined;

  constructor(passphrase: string | undefined, previous: string | undefined) {
    // OpenTofu normalises every string that it reads, and both sides must derive from the same bytes.
    this.passphrase = passphrase?.normalize("NFC");
    this.#previous = previous?.normalize("NFC");
    if (this.passphrase !== undefined && [...this.passphrase].length < shortestPassphrase) {
      throw new KeelyardError(
        error("passphrase-too-short", `the state's passphrase has fewer than ${shortestPassphrase} characters`, {
          at: ["state", "passphrase"],
          hint: "use a longer one, such as the output of `openssl rand -base64 32`",
        }),
      );
    }
  }

  async seal(key: string, content: Buffer): Promise<Buffer> {
    if (this.passphrase === undefined) return content;
    if (rootOf(key)) return encryptState(content, this.passphrase);
    this.#salt ??= randomBytes(16).toString("base64");
    const salt = this.#salt;
    const data = encrypt(await this.#derive(this.passphrase, salt), content, contextOf(key)).toString("base64");
    return Buffer.from(`${envelopeStart}"version":1,"salt":"${salt}","data":"${data}"}\n`);
  }

  /** `title` names the place, for errors. */
  async open(key: string, stored: Buffer, title: string): Promise<Opened> {
    const isEncrypted = rootOf(key)
      ? isEncryptedState(stored)
      : stored.toString("utf8", 0, envelopeStart.length) === envelopeStart;
    if (!isEncrypted) return { content: stored, passphrase: undefined };
    const what = `${key} in ${title}`;
    for (const passphrase of [this.passphrase, this.#previous]) {
      if (passphrase === undefined) continue;
      const content = await (rootOf(key)
        ? decryptState(stored, passphrase)
        : this.#decrypt(key, stored, passphrase, what));
      if (content) return { content, passphrase };
    }
    throw this.#cannotOpen(what);
  }

  /** The same content under the passphrase: the very same bytes if it is so already. */
  async reseal(key: string, stored: Buffer, title: string): Promise<Buffer> {
    const { content, passphrase } = await this.open(key, stored, title);
    return passphrase === this.passphrase ? stored : this.seal(key, content);
  }

  async #decrypt(key: string, stored: Buffer, passphrase: string, what: string): Promise<Buffer | undefined> {
    const json = parseJson(stored);
    refuseNewer(what, json, 1);
    const envelope = envelopeSchema.safeParse(json).data;
    if (!envelope) throw damaged(what, "its encrypted form is incomplete");
    const derived = await this.#derive(passphrase, envelope.salt);
    const content = decrypt(derived, Buffer.from(envelope.data, "base64"), contextOf(key));
    if (content && passphrase === this.passphrase) this.#salt ??= envelope.salt;
    return content;
  }

  #derive(passphrase: string, salt: string): Promise<Buffer> {
    const name = `${salt} ${passphrase}`;
    const key =
      this.#keys.get(name) ??
      new Promise<Buffer>((resolve, reject) => {
        scrypt(passphrase, Buffer.from(salt, "base64"), 32, scryptCost, (failure, derived) =>
          failure ? reject(failure) : resolve(derived),
        );
      });
    this.#keys.set(name, key);
    return key;
  }

  #cannotOpen(what: string): KeelyardError {
    if (this.passphrase === undefined && this.#previous === undefined) {
      return new KeelyardError(
        error("passphrase-needed", `${what} is encrypted, and the fleet file names no passphrase`, {
          at: ["state"],
          hint: "set state.passphrase; or, to stop encrypting, name it as state.previousPassphrase for one apply",
        }),
      );
    }
    return new KeelyardError(
      error("passphrase-wrong", `wrong passphrase: it does not decrypt ${what}`, {
        at: ["state", this.passphrase === undefined ? "previousPassphrase" : "passphrase"],
        hint: "use the passphrase that the state was written with; to change it, name the old one as state.previousPassphrase",
      }),
    );
  }
}

/** Binds cipher text to its name. An earlier record may be copied back over the record. */
function contextOf(key: string): string {
  return key.startsWith(folders.history) ? recordKey : key;
}
