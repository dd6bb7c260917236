import { X509Certificate } from "node:crypto";
import { digestOf } from "../base/digest.ts";

export interface Expiry {
  /** The file that holds it, such as `pki/apiserver.crt`. */
  name: string;
  expires: Date;
  /** An authority, which kubeadm does not renew. */
  isAuthority: boolean;
}

export interface Certificate extends Expiry {
  /** As `kubeadm join` pins it. */
  keyHash: string;
}

export function readCertificate(name: string, pem: Buffer): Certificate | undefined {
  try {
    const { validTo, ca, publicKey } = new X509Certificate(pem);
    const key = publicKey.export({ type: "spki", format: "der" });
    const keyHash = `sha256:${digestOf(key)}`;
    return { name, expires: new Date(validTo), isAuthority: ca, keyHash };
  } catch {
    return undefined;
  }
}

export function nearest<Found extends Expiry>(certificates: readonly Found[]): Found | undefined {
  return [...certificates].sort((one, other) => one.expires.getTime() - other.expires.getTime())[0];
}
