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
];
