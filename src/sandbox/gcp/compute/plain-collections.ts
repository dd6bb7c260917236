import type { Collection } from "./store.ts";

/** What GKE and Kubernetes make for themselves. Only their names and links are checked. */
export const plainCollections: Collection[] = [
  {
    name: "instanceGroupManagers",
    kind: "compute#instanceGroupManager",
    scopes: ["zones"],
    fields: "baseInstanceName targetSize",
    present: (_, manager) => ({
      ...manager,
      instanceGroup: manager.selfLink.replace("/instanceGroupManagers/", "/instanceGroups/"),
    }),
  },
  {
    name: "routes",
    kind: "compute#route",
    scopes: ["global"],
    fields: "destRange network nextHopGateway nextHopIlb nextHopInstance nextHopIp priority tags",
  },
  {
    name: "networkEndpointGroups",
    kind: "compute#networkEndpointGroup",
    scopes: ["zones"],
    fields: "annotations defaultPort network networkEndpointType subnetwork",
    defaults: { size: 0 },
  },
  {
    name: "forwardingRules",
    kind: "compute#forwardingRule",
    scopes: ["regions", "global"],
    fields:
      "IPAddress IPProtocol allPorts allowGlobalAccess backendService fingerprint ipVersion labels loadBalancingScheme network networkTier portRange ports subnetwork target",
  },
  {
    name: "targetPools",
    kind: "compute#targetPool",
    scopes: ["regions"],
    fields: "backupPool failoverRatio healthChecks instances sessionAffinity",
  },
  {
    name: "backendServices",
    kind: "compute#backendService",
    scopes: ["regions", "global"],
    fields:
      "backends connectionDraining fingerprint healthChecks loadBalancingScheme network portName protocol sessionAffinity timeoutSec",
  },
  {
    name: "healthChecks",
    kind: "compute#healthCheck",
    scopes: ["regions", "global"],
    fields:
      "checkIntervalSec healthyThreshold httpHealthCheck httpsHealthCheck logConfig tcpHealthCheck timeoutSec type unhealthyThreshold",
  },
  {
    name: "httpHealthChecks",
    kind: "compute#httpHealthCheck",
    scopes: ["global"],
    fields: "checkIntervalSec healthyThreshold host port requestPath timeoutSec unhealthyThreshold",
  },
  {
    name: "disks",
    kind: "compute#disk",
    scopes: ["zones", "regions"],
    fields: "labels sizeGb type",
    defaults: { status: "READY" },
  },
];
