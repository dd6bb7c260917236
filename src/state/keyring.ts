import { createCipheriv, createDecipheriv, pbkdf2, randomBytes, scrypt } from "node:crypto";
import { promisify } from "node:util";
import { z } from "zod";
import { parseJson } from "../base/json.ts";
import { type KeelyardError, keelyardError } from "../diagnostics/failure.ts";
import { folders, recordKey, rootOf } from "./backend.ts";
import { damaged, refuseNewer } from "./problems.ts";

/** OpenTofu's own limit. */
const shortestPassphrase = 16;

/** Format 1 is AES-256-GCM under a key from scrypt with these costs. */
const scryptCost = { N: 2 ** 15, r: 8, p: 3, maxmem: 64 * 1024 ** 2 };
const envelopeStart = '{"keelyard":"encrypted",';
const envelopeSchema = z.object({ version: z.literal(1), salt: z.string(), data: z.string() });

interface Opened {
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
      throw keelyardError(
        "passphrase-too-short",
        `the state's passphrase has fewer than ${shortestPassphrase} characters`,
        {
          at: ["state", "passphrase"],
          hint: "use a longer one, such as the output of `openssl rand -base64 32`",
        },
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
      return keelyardError("passphrase-needed", `${what} is encrypted, and the fleet file names no passphrase`, {
        at: ["state"],
        hint: "set state.passphrase; or, to stop encrypting, name it as state.previousPassphrase for one apply",
      });
    }
    return keelyardError("passphrase-wrong", `wrong passphrase: it does not decrypt ${what}`, {
      at: ["state", this.passphrase === undefined ? "previousPassphrase" : "passphrase"],
      hint: "use the passphrase that the state was written with; to change it, name the old one as state.previousPassphrase",
    });
  }
}

/** Binds cipher text to its key. Earlier records share the record's, so that one can be copied back in its place. */
function contextOf(key: string): string {
  return key.startsWith(folders.history) ? recordKey : key;
}

const nonceBytes = 12;
const tagBytes = 16;

/** The nonce, the cipher text and the tag, in the order that OpenTofu's `aes_gcm` has them too. */
function encrypt(key: Buffer, plain: Buffer, context = ""): Buffer {
  const nonce = randomBytes(nonceBytes);
  const cipher = createCipheriv("aes-256-gcm", key, nonce).setAAD(Buffer.from(context));
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

/** Undefined for a wrong key, a wrong context or altered bytes: they cannot be told apart. */
function decrypt(key: Buffer, sealed: Buffer, context = ""): Buffer | undefined {
  try {
    const decipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(0, nonceBytes), { authTagLength: tagBytes });
    decipher.setAAD(Buffer.from(context)).setAuthTag(sealed.subarray(-tagBytes));
    return Buffer.concat([decipher.update(sealed.subarray(nonceBytes, -tagBytes)), decipher.final()]);
  } catch {
    return undefined;
  }
}

// OpenTofu encrypts its own state, but only as it changes it. So that a new passphrase takes hold at once, we also read
// and write its envelope: internal/encryption/base.go and keyprovider/pbkdf2/metadata.go in OpenTofu 1.11.

/** Stored in the envelope, so it must never change. */
const keyProvider = "key_provider.pbkdf2.keelyard";

/** OWASP's figure for PBKDF2 with SHA-256. OpenTofu derives a key several times in each command. */
const derivation = { iterations: 600_000, hash_function: "sha256", key_length: 32 } as const;

const tofuEnvelopeSchema = z.object({
  encryption_version: z.string(),
  encrypted_data: z.string(),
  meta: z.record(z.string(), z.string()),
});

const keySchema = z.object({
  salt: z.string(),
  iterations: z.int().positive(),
  hash_function: z.enum(["sha256", "sha512"]),
  key_length: z.int().positive(),
});

const headSchema = z.object({ serial: z.number().optional(), lineage: z.string().optional() });

/** The value of `TF_ENCRYPTION`. */
export function encryptionConfig(passphrase: string): string {
  const literal = passphrase.replace(
    /[^\w+/=-]/gu,
    (character) => `\\U${character.codePointAt(0)?.toString(16).padStart(8, "0")}`,
  );
  const use = "{\n  method = method.aes_gcm.keelyard\n  enforced = true\n}";
  return `key_provider "pbkdf2" "keelyard" {
  passphrase = "${literal}"
  iterations = ${derivation.iterations}
  hash_function = "${derivation.hash_function}"
}
method "aes_gcm" "keelyard" {
  keys = ${keyProvider}
}
state ${use}
plan ${use}
`;
}

function deriveKey(passphrase: string, key: z.output<typeof keySchema>): Promise<Buffer> {
  return promisify(pbkdf2)(
    passphrase,
    Buffer.from(key.salt, "base64"),
    key.iterations,
    key.key_length,
    key.hash_function,
  );
}

function isEncryptedState(state: Buffer): boolean {
  return tofuEnvelopeSchema.safeParse(parseJson(state)).success;
}

/** The serial and the lineage stay readable in an encrypted state. */
export function headOf(state: Buffer): z.output<typeof headSchema> {
  return headSchema.safeParse(parseJson(state)).data ?? {};
}

async function decryptState(state: Buffer, passphrase: string): Promise<Buffer | undefined> {
  const envelope = tofuEnvelopeSchema.parse(parseJson(state));
  const key = keySchema.safeParse(parseJson(Buffer.from(envelope.meta[keyProvider] ?? "", "base64"))).data;
  return key && decrypt(await deriveKey(passphrase, key), Buffer.from(envelope.encrypted_data, "base64"));
}

async function encryptState(state: Buffer, passphrase: string): Promise<Buffer> {
  const key = { salt: randomBytes(32).toString("base64"), ...derivation };
  const envelope = {
    ...headOf(state),
    meta: { [keyProvider]: Buffer.from(JSON.stringify(key)).toString("base64") },
    encrypted_data: encrypt(await deriveKey(passphrase, key), state).toString("base64"),
    encryption_version: "v0",
  };
  return Buffer.from(JSON.stringify(envelope));
}
