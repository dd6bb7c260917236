import { randomBytes } from "node:crypto";
import { parse } from "yaml";
import { z } from "zod";
import { type Diagnostic, error } from "../diagnostics/diagnostic.ts";
import { keelyardError } from "../diagnostics/failure.ts";
import { listNames } from "../spec/names.ts";
import { findLeader, kubectl, restartAndAwaitNode } from "./api.ts";
import type { Cluster, Phase } from "./cluster.ts";
import { encryptionFile, overriddenFlag } from "./config/api-server.ts";
import { etcdFunctions } from "./config/host-files.ts";
import type { Host } from "./host.ts";
import { markerFolder, writeMarker } from "./markers.ts";
import { hasOtherEncryption } from "./safeguards.ts";
import { restartApiServer } from "./scripts/kubeadm.ts";
import { putFile, retryFor, type Script, sh } from "./ssh/script.ts";

const configuration = z.looseObject({
  resources: z.array(z.looseObject({ providers: z.array(z.record(z.string(), z.unknown())) })),
});

/**
 * The API server writes with the first provider and reads with any, and `identity` is no encryption. Only the order
 * changes, so keys that were added by hand stay.
 */
function withOrder(text: string, encrypts: boolean): string {
  let parsed: z.output<typeof configuration>;
  try {
    parsed = configuration.parse(parse(text));
  } catch {
    // The parser's own message would quote the key.
    const hint = "correct it on the control planes, or copy pki/encryption.json from a backup";
    throw keelyardError("encryption-key", `${encryptionFile} is no EncryptionConfiguration`, { hint });
  }
  const resources = parsed.resources.map((resource) => {
    const ciphers = resource.providers.filter((provider) => !("identity" in provider));
    return { ...resource, providers: encrypts ? [...ciphers, { identity: {} }] : [{ identity: {} }, ...ciphers] };
  });
  return `${JSON.stringify({ ...parsed, resources }, null, 2)}\n`;
}

/** Of the ciphers that need no outside service, secretbox alone is rated strong and has no limit on its writes. */
export function newEncryption({ run }: Cluster, encrypts: boolean): string {
  const secret = randomBytes(32).toString("base64");
  run.conceal(secret);
  const made = {
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "EncryptionConfiguration",
    resources: [{ resources: ["secrets"], providers: [{ secretbox: { keys: [{ name: "key1", secret }] } }] }],
  };
  return withOrder(JSON.stringify(made), encrypts);
}

export function concealKeys({ run }: Cluster, text: string): void {
  for (const [, secret = ""] of text.matchAll(/secret"?: *"?([\w+/=]+)/g)) run.conceal(secret);
}

/** Undefined if this control plane has no key. */
export async function readEncryption(cluster: Cluster, host: Host | undefined): Promise<string | undefined> {
  if (!host?.facts?.encryption) return undefined;
  const text = String(await host.ask("reading the key of the Secrets", sh`cat ${encryptionFile}`));
  concealKeys(cluster, text);
  return text;
}

export function putEncryption(text: string): Script {
  return putFile(encryptionFile, text, "600");
}

export function markEncryption(marker: string | undefined): Script | undefined {
  return marker === undefined ? undefined : writeMarker("encryption", marker, [encryptionFile]);
}

export function keyHolderOf({ joinedControlPlanes }: Cluster): Host | undefined {
  return joinedControlPlanes.find(({ facts }) => facts?.encryption);
}

/** Whether some Secrets may be stored under Keelyard's key. */
export function mayBeEncrypted({ joinedControlPlanes }: Cluster): boolean {
  return joinedControlPlanes.some(({ facts, done }) =>
    facts
      ? facts.apiServerPaths.includes(encryptionFile) && done.encryption !== "plain"
      : done.encryption === "encrypted",
  );
}

export function hasLostKey({ facts }: Host): boolean {
  return facts?.apiServerPaths.includes(encryptionFile) === true && !facts.encryption;
}

export function keyLost({ name }: Cluster, hosts: string): Diagnostic {
  return error("encryption-key", `the key of the Secrets, ${encryptionFile}, is gone from ${hosts}`, {
    cluster: name,
    hint: "restart no API server; copy pki/encryption.json from a backup to that path, or run `keelyard restore`",
  });
}

/** Each of these would leave the API server with Secrets that it can't read. */
export function checkEncryption(cluster: Cluster): Diagnostic[] {
  const { name, settings, joinedControlPlanes } = cluster;
  if (!mayBeEncrypted(cluster)) return [];
  if (hasOtherEncryption(settings)) {
    return [
      error("encryption-key", `the Secrets of ${name} are encrypted with Keelyard's key, which this flag would drop`, {
        cluster: name,
        at: ["clusters", name, ...overriddenFlag(settings, "encryption-provider-config").at],
        hint: "first apply `encryptSecrets: false` without the flag, and then add it",
      }),
    ];
  }
  const keyless = joinedControlPlanes.filter(hasLostKey).map((host) => host.name);
  return keyless.length > 0 && !keyHolderOf(cluster) ? [keyLost(cluster, listNames(keyless))] : [];
}

/** A new key only reads at first, since an API server that lacks it yet could not read what it encrypts. */
export const deliverKey: Phase = {
  title: "give the control planes the key of the Secrets",
  hosts: (cluster) =>
    cluster.controlPlanes.filter(
      (host) => host.joined && cluster.safeguards.hasKey && !(host.facts?.encryption ?? host.done.encryption),
    ),
  async run(cluster, hosts) {
    const text = (await readEncryption(cluster, keyHolderOf(cluster))) ?? newEncryption(cluster, false);
    for (const host of hosts) {
      await host.change("writing the key of the Secrets", putEncryption(text));
      if (host.facts) host.facts.encryption = keyHolderOf(cluster)?.facts?.encryption ?? "reads";
    }
  },
};

/** An empty patch changes no Secret, and has the API server store it again with the first provider. */
async function rewriteSecrets(cluster: Cluster): Promise<void> {
  const leader = await findLeader(cluster);
  const call = kubectl(leader, "0");
  const rewrite = sh`secrets=$(${call} get secrets -A -o json) &&
    { ! grep -q '"kind": "Secret"' <<<"$secrets" || ${call} patch -f - --type merge -p '{}' <<<"$secrets" >/dev/null; }`;
  await leader.change("writing the Secrets again", retryFor(cluster.settings.timeouts.ready, rewrite));
}

/** etcd's database keeps earlier values as history, and then in free pages. Each new backup would hold them too. */
const dropEarlierValues = sh`${etcdFunctions}
  revision=$(etcdctl endpoint status -w fields | awk '$1 == "\\"Revision\\"" { print $3 }')
  said=$(etcdctl --command-timeout 10m compact --physical "$revision" 2>&1) || grep -q 'has been compacted' <<<"$said" || fail "$said"
  etcdctl --command-timeout 10m defrag`;

/** It follows the control planes' configuration, so every API server can read with the key by now. */
export const switchEncryption: Phase = {
  title: "store the Secrets as the file asks",
  hosts: (cluster) =>
    cluster.controlPlanes.filter(
      (host) => host.joined && cluster.safeguards.hasKey && cluster.lacks(host, "encryption"),
    ),
  async run(cluster, hosts) {
    const { encryptSecrets } = cluster.safeguards;
    for (const host of hosts) {
      const text = withOrder((await readEncryption(cluster, host)) ?? "", encryptSecrets);
      const script = sh`rm -f ${markerFolder}/encryption
        ${putEncryption(text)}
        ${restartApiServer(cluster, host)}`;
      await restartAndAwaitNode(cluster, host, () => host.change("switching the encryption", script));
    }
    await rewriteSecrets(cluster);
    for (const host of hosts) {
      const marker = cluster.wanted(host).encryption;
      const ending = sh`${encryptSecrets && dropEarlierValues}
        ${markEncryption(marker)}`;
      await host.change("ending the switch of the encryption", ending);
      host.done.encryption = marker;
    }
  },
};
