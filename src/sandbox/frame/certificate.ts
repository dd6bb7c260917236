import { createHash, createPrivateKey, createPublicKey, sign, X509Certificate } from "node:crypto";

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const size = content.length;
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 255];
  return Buffer.concat([Buffer.from([tag, ...length]), content]);
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const hex = (text: string): Buffer => Buffer.from(text, "hex");
const oid = (encoded: string): Buffer => der(0x06, hex(encoded));

export interface Identity {
  key: string;
  cert: string;
  fingerprint: string;
}

/**
 * A certificate for an IPv4 address. Its key is no secret and Ed25519 is deterministic, so every process
 * that shares a sandbox knows the same fingerprint. Node.js can read certificates but not write them.
 */
export function selfSigned(owner: string, address: string): Identity {
  const ed25519 = sequence(oid("2b6570"));
  const seed = createHash("sha256").update(owner).digest();
  const pkcs8 = sequence(der(0x02, hex("00")), ed25519, der(0x04, der(0x04, seed)));
  const key = createPrivateKey({ key: pkcs8, format: "der", type: "pkcs8" });
  const commonName = sequence(der(0x31, sequence(oid("550403"), der(0x0c, Buffer.from("Keelyard sandbox")))));
  const altNames = sequence(oid("551d11"), der(0x04, sequence(der(0x87, Buffer.from(address.split(".").map(Number))))));
  const body = sequence(
    der(0xa0, der(0x02, hex("02"))),
    der(0x02, hex("01")),
    ed25519,
    commonName,
    sequence(der(0x17, Buffer.from("200101000000Z")), der(0x18, Buffer.from("99991231235959Z"))),
    commonName,
    createPublicKey(key).export({ format: "der", type: "spki" }),
    der(0xa3, sequence(altNames)),
  );
  const certificate = new X509Certificate(sequence(body, ed25519, der(0x03, hex("00"), sign(null, body, key))));
  return {
    key: key.export({ format: "pem", type: "pkcs8" }).toString(),
    cert: certificate.toString(),
    fingerprint: certificate.fingerprint256,
  };
}

export const loopbackIdentity = (): Identity => selfSigned("keelyard sandbox", "127.0.0.1");
