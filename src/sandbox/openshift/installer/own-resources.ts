import { createHash } from "node:crypto";
import type { Call, Scene } from "../../frame/emulator.ts";
import { parsePath } from "../../gcp/compute/links.ts";
import { insertResource, pathOf, readResource } from "../../gcp/compute/store.ts";
import { addAccount } from "../../gcp/iam/accounts.ts";
import { grant } from "../../gcp/iam/policy.ts";
import { addBucket } from "../../gcp/storage/buckets.ts";
import { putObject } from "../../gcp/storage/objects.ts";
import { addInstances } from "../instance-groups.ts";
import type { Instance } from "../instances.ts";
import type { State } from "./assets.ts";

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
export function makeOwnResources(call: Call, state: State, routers: Instance[], workers: Instance[]): void {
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
