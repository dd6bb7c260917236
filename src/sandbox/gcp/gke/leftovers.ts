import { z } from "zod";
import { control, type Scene } from "../../frame/emulator.ts";
import { digest, type Fields, lastPart } from "../api.ts";
import { publicAddress } from "../compute/addresses.ts";
import { takeAddress } from "../compute/occupancy.ts";
import { computeResources, linkTo, newIdentity, parsePath } from "../compute/store.ts";
import { type ClusterRow, clusterNamed, regionOfCluster } from "./model.ts";
import { nodeNames } from "./nodes.ts";

const kindSchema = z.enum(["firewall", "loadBalancer", "internalLoadBalancer", "endpointGroup", "disk"]);

/** Bodies by path, named and described as cloud-provider-gcp, ingress-gce and the disk driver do it. */
function leftovers(scene: Scene, row: ClusterRow): Record<z.output<typeof kindSchema>, () => Record<string, Fields>> {
  const { project, cluster } = row;
  const { network, subnetwork } = cluster.networkConfig;
  const global = `projects/${project}/global`;
  const region = `projects/${project}/regions/${regionOfCluster(row)}`;
  const zone = `projects/${project}/zones/${cluster.locations[0]}`;
  const hex = (what: string): string => digest([cluster.id, what]) + digest([what, cluster.id]);
  const uuid = (what: string): string => hex(what).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  const clusterId = hex("cluster").slice(0, 16);
  const balancer = (service: string): [name: string, description: string] => [
    `a${hex(service).slice(0, 31)}`,
    JSON.stringify({ "kubernetes.io/service-name": `default/${service}` }),
  ];
  const firewall = (name: string, description: string, port: string): Record<string, Fields> => ({
    [`${parsePath(network).scope}/firewalls/${name}`]: {
      description,
      network: linkTo(network),
      direction: "INGRESS",
      priority: 1000,
      allowed: [{ IPProtocol: "tcp", ports: [port] }],
      sourceRanges: ["0.0.0.0/0"],
      targetTags: [`gke-${cluster.name}-${String(cluster.id).slice(0, 8)}-node`],
    },
  });
  const attached = { network: linkTo(network), subnetwork: linkTo(subnetwork) };
  return {
    firewall: () =>
      firewall(`k8s-${clusterId}-node-http-hc`, JSON.stringify({ "kubernetes.io/cluster-id": clusterId }), "10256"),
    loadBalancer(): Record<string, Fields> {
      const [name, description] = balancer("web");
      const check = `${global}/httpHealthChecks/k8s-${clusterId}-node`;
      const pool = `${region}/targetPools/${name}`;
      const instances = nodeNames(row).map((node) =>
        linkTo(`projects/${project}/zones/${node.zone}/instances/${node.name}`),
      );
      return {
        [check]: { port: 10256, requestPath: "/healthz" },
        [pool]: { description, instances, healthChecks: [linkTo(check)] },
        [`${region}/forwardingRules/${name}`]: {
          description,
          IPAddress: publicAddress(pool),
          IPProtocol: "TCP",
          portRange: "80-80",
          loadBalancingScheme: "EXTERNAL",
          target: linkTo(pool),
        },
        ...firewall(`k8s-fw-${name}`, description, "80"),
      };
    },
    internalLoadBalancer(): Record<string, Fields> {
      const [name, description] = balancer("internal");
      const check = `${global}/healthChecks/k8s-${clusterId}-node`;
      const backend = `${region}/backendServices/${name}`;
      const internal = { description, loadBalancingScheme: "INTERNAL" };
      return {
        [check]: { type: "HTTP", httpHealthCheck: { port: 10256, requestPath: "/healthz" } },
        [backend]: { ...internal, protocol: "TCP", healthChecks: [linkTo(check)] },
        [`${region}/forwardingRules/${name}`]: {
          ...internal,
          ...attached,
          IPAddress: takeAddress(scene, subnetwork),
          IPProtocol: "TCP",
          ports: ["80"],
          backendService: linkTo(backend),
        },
        ...firewall(`k8s-fw-${name}`, description, "80"),
      };
    },
    endpointGroup: () => ({
      [`${zone}/networkEndpointGroups/k8s1-${clusterId.slice(0, 8)}-default-web-80-${hex("group").slice(0, 8)}`]: {
        description: JSON.stringify({
          "cluster-uid": uuid("kube-system"),
          namespace: "default",
          "service-name": "web",
          port: "80",
        }),
        networkEndpointType: "GCE_VM_IP_PORT",
        size: 0,
        ...attached,
      },
    }),
    disk: () => ({
      [`${zone}/disks/pvc-${uuid("claim")}`]: {
        description: JSON.stringify({
          "kubernetes.io/created-for/pv/name": `pvc-${uuid("claim")}`,
          "kubernetes.io/created-for/pvc/name": "data",
          "kubernetes.io/created-for/pvc/namespace": "default",
          "storage.gke.io/created-by": "pd.csi.storage.gke.io",
        }),
        labels: {
          ...(cluster.resourceLabels as Fields),
          "goog-gke-volume": "",
          "goog-k8s-cluster-name": cluster.name,
          "goog-k8s-cluster-location": cluster.location,
        },
        sizeGb: "10",
        status: "READY",
      },
    }),
  };
}

const request = z.strictObject({ cluster: z.string(), kinds: z.array(kindSchema).default(kindSchema.options) });

/** Plants what a cluster's workloads leave behind when it is deleted. Gives their paths. */
export const leftoversControl = control("POST", "gcp/leftovers", (call, body) => {
  const { cluster, kinds } = request.parse(body);
  const row = clusterNamed(call, cluster);
  const makers = leftovers(call, row);
  return kinds
    .flatMap((kind) => Object.entries(makers[kind]()))
    .map(([path, fields]) => {
      computeResources(call).set(path, { ...fields, name: lastPart(path), ...newIdentity(call, path) });
      return path;
    });
});
