import { createHash } from "node:crypto";
import { type Call, defineTable, type Scene } from "../../frame/emulator.ts";
import {
  type ComputeResource,
  computeResources,
  insertResource,
  parsePath,
  pathOf,
  readResource,
} from "../../gcp/compute/store.ts";
import { recordSets } from "../../gcp/dns/zones.ts";
import { addAccount } from "../../gcp/iam/accounts.ts";
import { grant } from "../../gcp/iam/policy.ts";
import { addBucket, putObject } from "../../gcp/storage/objects.ts";
import { boots, fingerprintOf } from "../boot.ts";
import { addInstances, membersOf } from "../instance-groups.ts";
import type { Instance } from "../instances.ts";
import type { BackendService } from "../load-balancers.ts";
import { domainOf, type State, stateIn } from "./assets.ts";
import { Failure, type Files, type Success } from "./exit.ts";

/** How far each cluster has come, by its infra id. */
const progress = defineTable<"bootstrapped" | "installed">("openshift/clusters");

function resourcesOf<T extends ComputeResource>(scene: Scene, { config }: State, kind: string): T[] {
  const all = computeResources(scene).list(`projects/${config.platform.gcp.projectID}/`);
  return all.filter((resource) => resource.kind === `compute#${kind}`) as T[];
}

/** The running machines that applied this Ignition file. */
function bootedFrom(scene: Scene, state: State, config: string | undefined): Instance[] {
  const wanted = fingerprintOf(config ?? "null");
  return resourcesOf<Instance>(scene, state, "instance").filter(
    ({ selfLink, status }) => status === "RUNNING" && boots(scene).peek(pathOf(selfLink))?.applied === wanted,
  );
}

/** The machines that a connection to this host and port may reach, through DNS and a load balancer. */
function behind(scene: Scene, state: State, host: string, port: string): string[] {
  const records = recordSets(scene).filter(({ name }) => name === `${host}.${domainOf(state.config)}.`);
  const addresses = records.flatMap(({ rrdatas }) => rrdatas);
  const rules = resourcesOf(scene, state, "forwardingRule").filter(
    ({ IPAddress, ports }) => addresses.includes(String(IPAddress)) && Array.isArray(ports) && ports.includes(port),
  );
  return resourcesOf<BackendService>(scene, state, "backendService")
    .filter(({ selfLink }) => rules.some(({ backendService }) => backendService === selfLink))
    .flatMap(({ backends = [] }) => backends.flatMap(({ group }) => membersOf(scene, pathOf(group))));
}

function whyNoBootstrap(scene: Scene, state: State, files: Files): string | undefined {
  const [bootstrap] = bootedFrom(scene, state, files["bootstrap.ign"]);
  if (!bootstrap) {
    const path = boots(scene)
      .keys()
      .find((key) => key.endsWith(`/${state.infraId}-bootstrap`));
    return `no machine runs bootstrap.ign: ${boots(scene).peek(path ?? "")?.failure ?? "none was started with it"}`;
  }
  if (!behind(scene, state, "api-int", "22623").includes(pathOf(bootstrap.selfLink)))
    return "api-int does not lead to bootstrap on port 22623";
  const serving = behind(scene, state, "api", "6443");
  const masters = bootedFrom(scene, state, files["master.ign"]).filter(({ selfLink }) =>
    serving.includes(pathOf(selfLink)),
  );
  const { replicas } = state.config.controlPlane;
  return masters.length < replicas
    ? `${masters.length} of ${replicas} control-plane machines are behind the API's address`
    : undefined;
}

/** Does not wait: it says at once whether bootstrap could finish with the resources that exist. */
export function waitForBootstrap(scene: Scene, files: Files, injected: string | undefined): Success {
  const state = stateIn(files);
  const why = injected ?? (progress(scene).has(state.infraId) ? undefined : whyNoBootstrap(scene, state, files));
  if (why) throw new Failure(5, `Bootstrap failed to complete: ${why}`);
  if (!progress(scene).has(state.infraId)) progress(scene).set(state.infraId, "bootstrapped");
  return { log: ["It is now safe to remove the bootstrap resources"] };
}

export function waitForInstall(scene: Call, files: Files, injected: string | undefined): Success {
  const state = stateIn(files);
  const reached = progress(scene).peek(state.infraId);
  const masters = bootedFrom(scene, state, files["master.ign"]);
  const workers = bootedFrom(scene, state, files["worker.ign"]);
  const routers = state.schedulable ? [...masters, ...workers] : workers;
  const why =
    injected ??
    (reached ? undefined : "bootstrap has not completed") ??
    (routers.length > 0 ? undefined : "no node can run the router");
  if (why) throw new Failure(6, `failed to initialize the cluster: ${why}`);
  if (reached !== "installed") makeOwnResources(scene, state, routers, workers);
  progress(scene).set(state.infraId, "installed");
  return {
    log: [
      "Install complete!",
      `Login to the console with user: "kubeadmin", and password: "${files["auth/kubeadmin-password"]}"`,
    ],
  };
}

const md5 = (text: string): string => createHash("md5").update(text).digest("hex");

/** The router's load balancer, named as cloud-provider-gcp names it. The control plane's groups are used as they are. */
function makeBalancer(scene: Scene, { infraId, config }: State, routers: Instance[], workers: Instance[]): void {
  const { projectID, region, networkProjectID } = config.platform.gcp;
  const global = `projects/${projectID}/global`;
  const regional = `projects/${projectID}/regions/${region}`;
  const uid = md5(infraId).slice(0, 16);
  const name = `a${md5(`router ${infraId}`).slice(0, 31)}`;
  const description = JSON.stringify({ "kubernetes.io/service-name": "openshift-ingress/router-default" });
  const { network, subnetwork } = routers[0]?.networkInterfaces[0] ?? {};
  const allowed = [{ IPProtocol: "tcp", ports: ["80", "443"] }];
  const rule = {
    name: `k8s-fw-${name}`,
    description,
    network,
    allowed,
    sourceRanges: ["0.0.0.0/0"],
    targetTags: [`${infraId}-worker`],
  };
  if (!networkProjectID) insertResource(scene, global, "firewalls", rule);
  if (config.publish === "External") {
    const healthChecks = [insertResource(scene, global, "httpHealthChecks", { name, description })];
    const target = insertResource(scene, regional, "targetPools", {
      name,
      description,
      healthChecks,
      instances: routers.map(({ selfLink }) => selfLink),
    });
    insertResource(scene, regional, "forwardingRules", { name, description, target, portRange: "80-443" });
    return;
  }
  const scopeOf = ({ selfLink }: Instance): string => parsePath(pathOf(selfLink)).scope;
  const backends = [...new Set((workers.length > 0 ? workers : routers).map(scopeOf))].map((scope) => {
    const members = workers
      .filter((worker) => scopeOf(worker) === scope)
      .map(({ selfLink }) => ({ instance: selfLink }));
    if (members.length === 0) return { group: `${scope}/instanceGroups/${infraId}-master-${parsePath(scope).zone}` };
    const group = insertResource(scene, scope, "instanceGroups", { name: `k8s-ig--${uid}`, network });
    addInstances(scene, readResource(scene, group), { instances: members }, parsePath(group));
    return { group };
  });
  const healthChecks = [insertResource(scene, global, "healthChecks", { name, description, type: "HTTP" })];
  const internal = { name, description, loadBalancingScheme: "INTERNAL" };
  const backendService = insertResource(scene, regional, "backendServices", { ...internal, healthChecks, backends });
  insertResource(scene, regional, "forwardingRules", {
    ...internal,
    backendService,
    network,
    subnetwork,
    ports: ["80", "443"],
  });
}

/** What an installed cluster makes for itself, outside any state: a load balancer, a volume, a registry, an account. */
function makeOwnResources(call: Call, state: State, routers: Instance[], workers: Instance[]): void {
  const { infraId, config } = state;
  const { projectID, region } = config.platform.gcp;
  const labels = { [`kubernetes-io-cluster-${infraId}`]: "owned" };
  makeBalancer(call, state, routers, workers);
  const { scope } = parsePath(pathOf(routers[0]?.selfLink ?? ""));
  insertResource(call, scope, "disks", { name: `pvc-${md5(`volume ${infraId}`)}`, sizeGb: "10", labels });
  const bucket = `${infraId}-image-registry-${region}`;
  addBucket(call, projectID, { name: bucket, location: region, labels });
  putObject({ ...call, param: () => bucket }, { name: "docker/registry/v2/blobs/layer" }, Buffer.from("a layer"), null);
  if ((config.credentialsMode ?? "Mint") !== "Mint") return;
  const email = `${infraId.slice(0, 12)}-openshift-i-${md5(infraId).slice(0, 5)}@${projectID}.iam.gserviceaccount.com`;
  addAccount(call, projectID, email, { displayName: `${infraId}-openshift-ingress-gcp` });
  grant(call, `projects/${projectID}`, "roles/dns.admin", `serviceAccount:${email}`);
}
