import { X509Certificate } from "node:crypto";
import { digestOf } from "../base/digest.ts";
import { counted } from "../base/numbers.ts";
import { type Diagnostic, warning } from "../diagnostics/diagnostic.ts";

export const kubeletCertificate = "/var/lib/kubelet/pki/kubelet-client-current.pem";

export interface Certificate {
  /** The file that holds it, such as `pki/apiserver.crt`. */
  name: string;
  expires: Date;
  /** An authority, which kubeadm does not renew. */
  isAuthority: boolean;
  /** As `kubeadm join` pins it. */
  keyHash: string;
}

export type HostCertificate = Certificate & { host: string };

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

const warningDays = 60;
const dayMs = 86_400_000;

export function checkExpiry(cluster: string, found: HostCertificate | undefined, now = Date.now()): Diagnostic[] {
  if (!found) return [];
  const left = found.expires.getTime() - now;
  if (left > warningDays * dayMs) return [];
  const days = Math.floor(left / dayMs);
  const when = left <= 0 ? "have expired" : `expire in ${counted(days, "day")}`;
  return [
    warning("certificates-expiring", `certificates of ${cluster} ${when}`, {
      cluster,
      notes: [`first ${found.name} on ${found.host}, at ${found.expires.toISOString()}`],
      hint: found.isAuthority
        ? "kubeadm can't renew an authority: rotate it by hand, or move to a new cluster"
        : `run \`keelyard renew-certs ${cluster}\`; an upgrade renews them too`,
    }),
  ];
}
