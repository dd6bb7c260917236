import { pbkdf2, randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { z } from "zod";
import { parseJson } from "../base/json.ts";
import { decrypt, encrypt } from "./aes-gcm.ts";

// OpenTofu encrypts its own state, but only as it changes it. So that a new passphrase takes hold at once, we also read
// and write its envelope: internal/encryption/base.go and keyprovider/pbkdf2/metadata.go in OpenTofu 1.11.

/** Stored in the envelope, so it must never change. */
const keyProvider = "key_provider.pbkdf2.keelyard";

/** OWASP's figure for PBKDF2 with SHA-256. OpenTofu derives a key several times in each command. */
const derivation = { iterations: 600_000, hash_function: "sha256", key_length: 32 } as const;

const envelopeSchema = z.object({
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

export function isEncryptedState(state: Buffer): boolean {
  return envelopeSchema.safeParse(parseJson(state)).success;
}

/** The serial and the lineage stay readable in an encrypted state. */
export function headOf(state: Buffer): z.output<typeof headSchema> {
  return headSchema.safeParse(parseJson(state)).data ?? {};
}

export async function decryptState(state: Buffer, passphrase: string): Promise<Buffer | undefined> {
  const envelope = envelopeSchema.parse(parseJson(state));
  const key = keySchema.safeParse(parseJson(Buffer.from(envelope.meta[keyProvider] ?? "", "base64"))).data;
  return key && decrypt(await deriveKey(passphrase, key), Buffer.from(envelope.encrypted_data, "base64"));
}

export async function encryptState(state: Buffer, passphrase: string): Promise<Buffer> {
  const key = { salt: randomBytes(32).toString("base64"), ...derivation };
  const envelope = {
    ...headOf(state),
    meta: { [keyProvider]: Buffer.from(JSON.stringify(key)).toString("base64") },
    encrypted_data: encrypt(await deriveKey(passphrase, key), state).toString("base64"),
    encryption_version: "v0",
  };
  return Buffer.from(JSON.stringify(envelope));
}
