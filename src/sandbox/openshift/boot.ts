import { createHash, createPublicKey, verify } from "node:crypto";
import { defineTable, Refusal, Reply, type Route, type Scene } from "../frame/emulator.ts";
import { digest, route } from "../gcp/api.ts";
import { signingKeys } from "../gcp/iam/accounts.ts";
import { accounts, hasRole } from "../gcp/iam/policy.ts";
import { contents } from "../gcp/storage/objects.ts";

/** How Ignition fared on a machine's first boot. */
interface Boot {
  /** The `fingerprintOf` the configuration that it applied. */
  applied?: string;
  failure?: string;
}

export const boots = defineTable<Boot>("openshift/boots");

export const fingerprintOf = (config: string): string => digest(JSON.parse(config));

function ignite(scene: Scene, userData: string): Boot {
  try {
    const source: unknown = JSON.parse(userData)?.ignition?.config?.replace?.source;
    if (source === undefined) return { applied: fingerprintOf(userData) };
    if (!URL.canParse(String(source))) return { failure: "its config has no valid source" };
    return { applied: fingerprintOf(fetchSigned(scene, new URL(String(source))).toString()) };
  } catch (thrown) {
    if (thrown instanceof Refusal) return { failure: `it failed to fetch its config: ${thrown.message}` };
    if (thrown instanceof SyntaxError) return { failure: "its config is not JSON" };
    throw thrown;
  }
}

/** Ignition runs once, and a 4xx is fatal to it. Without user data the machine's boot is forgotten. */
export function boot(scene: Scene, instance: string, userData: string | undefined): void {
  if (userData === undefined) boots(scene).delete(instance);
  else boots(scene).set(instance, ignite(scene, userData));
}

// After cloud.google.com/storage/docs/authentication/canonical-requests and /signatures.

function xmlError(status: number, code: string, message: string): Refusal {
  const body = `<?xml version='1.0' encoding='UTF-8'?><Error><Code>${code}</Code><Message>${message}</Message></Error>`;
  return new Refusal(`${code}: ${message}`, new Reply(status, body, { "content-type": "application/xml" }));
}

function percentEncoded(text: string): string {
  const byte = (code: number): string =>
    /[\w.~-]/.test(String.fromCharCode(code))
      ? String.fromCharCode(code)
      : `%${code.toString(16).toUpperCase().padStart(2, "0")}`;
  return [...Buffer.from(text)].map(byte).join("");
}

function stringToSign(url: URL, scope: string): string {
  const query = [...url.searchParams]
    .filter(([name]) => name !== "X-Goog-Signature")
    .map(([name, value]) => `${percentEncoded(name)}=${percentEncoded(value)}`)
    .sort();
  const request = `GET\n${url.pathname}\n${query.join("&")}\nhost:${url.host}\n\nhost\nUNSIGNED-PAYLOAD`;
  const hash = createHash("sha256").update(request).digest("hex");
  return `GOOG4-RSA-SHA256\n${url.searchParams.get("X-Goog-Date")}\n${scope}\n${hash}`;
}

/** What Cloud Storage answers to a GET of this URL with no other credentials. */
function fetchSigned(scene: Scene, url: URL): Buffer {
  const field = (name: string): string => url.searchParams.get(`X-Goog-${name}`) ?? "";
  if (!field("Signature"))
    throw xmlError(403, "AccessDenied", "Anonymous caller does not have storage.objects.get access.");
  const [, email = "", scope = ""] =
    /^([^/]+)\/(\d{8}\/[^/]+\/storage\/goog4_request)$/.exec(field("Credential")) ?? [];
  const signedAt = Date.parse(field("Date").replace(/^(....)(..)(..T..)(..)(..Z)$/, "$1-$2-$3:$4:$5"));
  const seconds = Number(field("Expires"));
  const isWellFormed =
    field("Algorithm") === "GOOG4-RSA-SHA256" && field("SignedHeaders") === "host" && !Number.isNaN(signedAt);
  if (
    !isWellFormed ||
    !email ||
    !scope.startsWith(field("Date").slice(0, 8)) ||
    !(seconds >= 1 && seconds <= 604_800)
  ) {
    throw xmlError(400, "MalformedSecurityHeader", "The query's authentication parameters are not valid.");
  }
  if (scene.now > signedAt + seconds * 1000) throw xmlError(400, "ExpiredToken", "The provided token has expired.");
  const key = signingKeys(scene).peek(accounts(scene).peek(email)?.uniqueId ?? "");
  const signature = Buffer.from(field("Signature"), "hex");
  if (!key || !verify("sha256", Buffer.from(stringToSign(url, scope)), createPublicKey(key), signature)) {
    throw xmlError(
      403,
      "SignatureDoesNotMatch",
      "The request signature we calculated does not match the signature you provided.",
    );
  }
  const path = decodeURIComponent(url.pathname.slice(1));
  const readers = ["objectViewer", "objectUser", "objectAdmin", "admin"];
  if (
    !readers.some((role) =>
      hasRole(scene, `buckets/${path.split("/")[0]}`, `roles/storage.${role}`, `serviceAccount:${email}`),
    )
  ) {
    throw xmlError(403, "AccessDenied", `${email} does not have storage.objects.get access to the object.`);
  }
  const content = contents(scene).peek(path);
  if (content === undefined) throw xmlError(404, "NoSuchKey", "The specified key does not exist.");
  return Buffer.from(content, "base64");
}

/** Every other object is Cloud Storage's own to serve, with a token. */
export const signedDownload: Route = route(
  "storage.objects.signedDownload",
  "GET /{bucket}/bootstrap.ign",
  (call) => new Reply(200, fetchSigned(call, new URL(`http://${call.headers.host}${call.path}?${call.query}`))),
);
