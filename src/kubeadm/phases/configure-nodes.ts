import { partition } from "../../base/collections.ts";
import { awaitNodes } from "../api.ts";
import type { Cluster, Phase } from "../cluster.ts";
import { apiServerManifest } from "../config/host-files.ts";
import type { Host } from "../host.ts";
import { type FileItem, type Item, type ItemChanges, itemChanges, keyItemName } from "../node/items.ts";
import { type ItemName, itemFunctions, receiptFolder, scopeOf, titleOf } from "../node/receipts.ts";
import {
  closeReceipt,
  openReceipt,
  putAuthorizedKey,
  putFirewall,
  putItemFile,
  putSysctl,
  undoFunctions,
  undoItem,
} from "../node/scripts.ts";
import { awaitControlPlane, orPutBack, restartApiServer } from "../scripts/kubeadm.ts";
import { aptFunctions, awaitKubelet } from "../scripts/runtime.ts";
import { authorizedKeys } from "../ssh/credentials.ts";
import { type Script, sh } from "../ssh/script.ts";

/** Another owner may be a user that a package has yet to make. */
function isRootFile(item: Item): item is FileItem {
  return item.kind === "files" && /^root(:root)?$/.test(item.owner);
}

function isApiServerFile(host: Host, { kind, name }: ItemName): boolean {
  return kind === "files" && host.joined && (host.facts?.apiServerPaths.includes(name) ?? false);
}

/** Makes these files count, where Keelyard knows what reads them. */
function reloadFor(items: readonly ItemName[]): Script {
  const under = (folder: string): string[] =>
    items.filter(({ kind, name }) => kind === "files" && name.startsWith(folder)).map(({ name }) => name);
  const loadModules = (path: string): Script => sh`[ ! -e ${path} ] || /lib/systemd/systemd-modules-load ${path}`;
  const restartContainerd = sh`if systemctl is-active -q containerd; then systemctl restart containerd; fi`;
  return sh`${under("/etc/systemd/system/").length > 0 && sh`systemctl daemon-reload`}
    ${under("/etc/systemd/system/containerd.service.d/").length > 0 && restartContainerd}
    ${under("/etc/modules-load.d/").map(loadModules)}`;
}

function putItem(scope: string, item: Item): Script | undefined {
  if (item.kind === "files") return putItemFile(item);
  if (item.kind === "sysctls") return putSysctl(item.name, item.value);
  if (item.kind === "authorizedKeys") return putAuthorizedKey(scope, item, item.value);
  return item.kind === "firewall" ? putFirewall(item.name, item.value) : undefined;
}

/** Items that go in together. They count as there only once `settle` has succeeded too. */
function putGroup(scope: string, items: readonly Item[], settle: (put: Script) => Script): Script | undefined {
  if (items.length === 0) return undefined;
  return sh`${items.map((item) => openReceipt(scope, item))}
    ${settle(sh`${items.flatMap((item) => putItem(scope, item) ?? [])}`)}
    ${items.map((item) => closeReceipt(scope, item))}`;
}

/** Files come first, since one may be an apt source. A sysctl may need a package's module, and comes last. */
function putItems(cluster: Cluster, host: Host, scope: string, items: readonly Item[]): Script {
  const [ofApiServer, others] = partition(items, (item) => isApiServerFile(host, item));
  const ofKind = (kind: Item["kind"]): Item[] => others.filter((item) => item.kind === kind);
  const putFiles = (files: Item[]): Script | undefined =>
    putGroup(scope, files, (put) => sh`${put}\n${reloadFor(files)}`);
  const [rootFiles, laterFiles] = partition(ofKind("files"), isRootFile);
  const packages = ofKind("packages");
  const rest = [...ofKind("sysctls"), ...ofKind("authorizedKeys"), ...ofKind("firewall")];
  const inUse = sh`$(ls -d ${apiServerManifest} ${ofApiServer.map(({ name }) => name)} 2>/dev/null)`;
  const withRestart = (put: Script): Script =>
    orPutBack(
      inUse,
      sh`${put}\n${restartApiServer(cluster, host)}`,
      sh`(${awaitControlPlane(cluster, host)}) >/dev/null 2>&1 || true`,
    );
  return sh`${putFiles(rootFiles)}
    ${putGroup(scope, packages, () => sh`add_packages ${packages.map(({ name }) => name)}`)}
    ${putFiles(laterFiles)}
    ${rest.flatMap((item) => putGroup(scope, [item], (put) => put) ?? [])}
    ${putGroup(scope, ofApiServer, withRestart)}`;
}

/** Taking away the key that Keelyard signs in with could lock it out, so that key is only let go of. */
async function isOwnKey(cluster: Cluster, { kind, name }: ItemName): Promise<boolean> {
  if (kind !== "authorizedKeys") return false;
  const own = await authorizedKeys(cluster.run, cluster.declared);
  return own.some((line) => name === keyItemName(cluster, line));
}

async function undoItems(cluster: Cluster, host: Host, scope: string, items: readonly ItemName[]): Promise<Script> {
  const steps: Script[] = [];
  for (const item of items) {
    if (await isOwnKey(cluster, item)) cluster.say(`${host.name} keeps the key that Keelyard signs in with`);
    else steps.push(undoItem(scope, item));
  }
  return sh`${steps}
    ${items.some(({ kind }) => kind === "packages") && sh`remove_unused_packages`}
    ${reloadFor(items)}
    ${items.map((item) => sh`rm -rf ${receiptFolder(scope, item)}`)}`;
}

function hasWork({ put, undo }: ItemChanges): boolean {
  return put.length + undo.length > 0;
}

async function changeItems(cluster: Cluster, host: Host, changes: ItemChanges): Promise<void> {
  if (!hasWork(changes)) return;
  const { put, undo } = changes;
  const scope = scopeOf(cluster.name, host.isNfsServer);
  await host.change(
    "changing files and packages",
    sh`${aptFunctions(cluster.settings)}
      ${itemFunctions}
      ${undoFunctions(scope)}
      ${await undoItems(cluster, host, scope, undo)}
      ${putItems(cluster, host, scope, put)}`,
  );
  const changed = new Set([...put, ...undo].map(titleOf));
  host.receipts = [...host.receipts.filter((receipt) => !changed.has(titleOf(receipt))), ...put];
}

/** For a machine that leaves the cluster and stays in the world. */
export async function undoAllItems(cluster: Cluster, host: Host): Promise<void> {
  if (!cluster.declared.disposable) await changeItems(cluster, host, { put: [], undo: host.receipts });
}

/** Nothing runs yet on a machine that has not joined, so those are changed side by side. An NFS server is one of them. */
function beforeJoining(title: string, due: (changes: ItemChanges) => ItemChanges): Phase {
  return {
    title,
    hosts: (cluster) =>
      cluster.hosts.filter((host) => !host.leaving && !host.joined && hasWork(due(itemChanges(cluster, host)))),
    run: (cluster, hosts) => cluster.each(hosts, (host) => changeItems(cluster, host, due(itemChanges(cluster, host)))),
  };
}

/** Installing Kubernetes may need them: a proxy, an apt source, a certificate. */
export const deliverFiles = beforeJoining("deliver files", ({ put, undo }) => ({ put: put.filter(isRootFile), undo }));

export const setUpNewMachines = beforeJoining("set up packages, sysctls and keys", (changes) => changes);

function oneNodeAtATime(title: string, due: (host: Host, changes: ItemChanges) => ItemChanges): Phase {
  const changesOn = (cluster: Cluster, host: Host): ItemChanges => due(host, itemChanges(cluster, host));
  return {
    title,
    hosts: (cluster) => cluster.members.filter((host) => host.joined && hasWork(changesOn(cluster, host))),
    async run(cluster, hosts) {
      for (const host of hosts) {
        await changeItems(cluster, host, changesOn(cluster, host));
        await host.ask("waiting for kubelet", awaitKubelet(cluster.settings));
        await awaitNodes(cluster, [host]);
      }
    },
  };
}

/** A file that the API server reads stays until the control plane has been configured without it. */
export const configureNodes = oneNodeAtATime("change files, packages and sysctls", (host, { put, undo }) => ({
  put,
  undo: undo.filter((item) => !isApiServerFile(host, item)),
}));

export const removeApiServerFiles = oneNodeAtATime("remove the API server's earlier files", (host, { undo }) => ({
  put: [],
  undo: undo.filter((item) => isApiServerFile(host, item)),
}));
