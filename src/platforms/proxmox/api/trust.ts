import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { Agent } from "node:https";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import { connect, createSecureContext, rootCertificates, type SecureContext, type TLSSocket } from "node:tls";
import { type Diagnostic, error } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError, keelyardError, messageOf } from "../../../diagnostics/failure.ts";

/** What to trust: one certificate, or the authorities in some PEM texts. */
export type Trust = { fingerprint: string } | { authorities: string[]; caFile?: string };

const systemBundles = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
const connectTimeoutMs = 15_000;

/** Node 20 knows only the roots that it was built with, and a company's own are in the system's bundle. */
export async function systemTrust(env: Readonly<Record<string, string | undefined>>): Promise<Trust> {
  const files = [...(env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : systemBundles), env.NODE_EXTRA_CA_CERTS ?? []].flat();
  const bundles = await Promise.all(files.map((file) => readFile(file, "utf8").catch(() => [])));
  return { authorities: [...rootCertificates, ...bundles.flat()] };
}

export async function fileTrust(caFile: string): Promise<Trust> {
  try {
    const pem = await readFile(caFile, "utf8");
    new X509Certificate(pem);
    return { authorities: [pem], caFile };
  } catch (thrown) {
    throw keelyardError("proxmox-ca-file", `no PEM certificate can be read from ${caFile}`, {
      at: ["proxmox", "tls", "caFile"],
      notes: [messageOf(thrown)],
      hint: "copy /etc/pve/pve-root-ca.pem from a Proxmox host to that path",
    });
  }
}

/** Hands a connection to the request only once the certificate has passed, so no secret reaches an impostor. */
export class VerifyingAgent extends Agent {
  readonly #endpoint: URL;
  readonly #trust: Trust;
  readonly #context: SecureContext;

  constructor(endpoint: URL, trust: Trust) {
    // pveproxy has three workers, and drops a connection that idles for five seconds.
    super({ keepAlive: true, maxSockets: 3, timeout: 3000 });
    this.#endpoint = endpoint;
    this.#trust = trust;
    this.#context = createSecureContext({ ca: "authorities" in trust ? trust.authorities : [] });
  }

  override createConnection(_options: unknown, done?: (failure: Error | null, socket: Duplex) => void): undefined {
    const host = this.#endpoint.hostname.replace(/^\[|\]$/g, "");
    const socket = connect({
      host,
      port: Number(this.#endpoint.port || 443),
      servername: isIP(host) ? undefined : host,
      secureContext: this.#context,
      rejectUnauthorized: false,
    });
    const timer = setTimeout(() => socket.destroy(new Error("timed out while connecting")), connectTimeoutMs);
    const fail = (failure: Error): void => {
      clearTimeout(timer);
      done?.(failure, socket);
    };
    socket.once("error", fail);
    socket.once("secureConnect", () => {
      const refusal = refuse(socket, this.#endpoint, this.#trust);
      if (refusal) {
        socket.destroy(new KeelyardError(refusal));
        return;
      }
      clearTimeout(timer);
      socket.off("error", fail);
      done?.(null, socket);
    });
    return undefined;
  }
}

function refuse(socket: TLSSocket, endpoint: URL, trust: Trust): Diagnostic | undefined {
  const { fingerprint256: seen = "", subjectaltname: names } = socket.getPeerCertificate();
  const notes = [
    `its SHA-256 fingerprint is ${seen}`,
    "compare that with `pvenode cert info` on the host before you trust it",
  ];
  const line = `tls: { fingerprint: "${seen}" }`;
  if ("fingerprint" in trust) {
    if (digitsOf(seen) === digitsOf(trust.fingerprint)) return undefined;
    return error("proxmox-certificate-changed", `the certificate of ${endpoint.host} is not the pinned one`, {
      at: ["proxmox", "tls", "fingerprint"],
      notes,
      hint: `if Proxmox has renewed it, write ${line}; a caFile outlasts renewals`,
    });
  }
  if (socket.authorized) return undefined;
  const cause = String(socket.authorizationError);
  if (cause === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return error("proxmox-certificate-untrusted", `the certificate of ${endpoint.host} is for other names: ${names}`, {
      at: ["proxmox", "endpoint"],
      notes,
      hint: `use one of those names in the endpoint, or write under proxmox: ${line}`,
    });
  }
  const authority = trust.caFile ?? "the system's roots";
  return error("proxmox-certificate-untrusted", `the certificate of ${endpoint.host} is not trusted by ${authority}`, {
    at: trust.caFile ? ["proxmox", "tls", "caFile"] : ["proxmox", "endpoint"],
    notes: [cause, ...notes],
    hint: `add under proxmox: ${line}, or tls: { caFile: pve-root-ca.pem } with a copy of /etc/pve/pve-root-ca.pem`,
  });
}

function digitsOf(fingerprint: string): string {
  return fingerprint.replaceAll(":", "").toUpperCase();
}
