import { clusterVersion } from "../api.ts";
import type { Cluster } from "../cluster.ts";
import { initDocuments } from "../config/documents.ts";
import type { Host } from "../host.ts";
import { type DoneMarkers, writeMarker } from "../markers.ts";
import { putFile, type Script, sh } from "../ssh/script.ts";

/** In memory, since it may hold a token or a key. */
export const configFile = "/run/keelyard/kubeadm.yaml";

/** Puts kubeadm's documents at `configFile` for the rest of a change. */
export function withConfig(documents: string): Script {
  return sh`trap ${sh`'rm -f ${configFile}'`} EXIT
    ${putFile(configFile, documents, "600")}`;
}

/** Puts what `kubeadm init` and its phases read at `configFile`. With that file, kubeadm needs no API server. */
export function withInitConfig(cluster: Cluster, host: Host, version = clusterVersion(cluster)): Script {
  return withConfig(initDocuments(cluster.desired, host.placed, { version }));
}

/** `version` comes last: it says that the machine is a node. */
export function markJoined({ kubeadm, kubelet, version }: DoneMarkers): Script {
  return sh`${kubeadm && writeMarker("kubeadm", kubeadm)}
    ${kubelet && writeMarker("kubelet", kubelet)}
    ${writeMarker("version", version)}`;
}
