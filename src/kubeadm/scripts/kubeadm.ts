import { type DoneMarkers, writeMarker } from "../markers.ts";
import { putFile, type Script, sh } from "../ssh/script.ts";

/** In memory, since it may hold a token or a key. */
export const configFile = "/run/keelyard/kubeadm.yaml";

/** Puts kubeadm's documents at `configFile` for the rest of a change. */
export function withConfig(documents: string): Script {
  return sh`trap ${sh`'rm -f ${configFile}'`} EXIT
    ${putFile(configFile, documents, "600")}`;
}

/** `version` comes last: it says that the machine is a node. */
export function markJoined({ kubeadm, kubelet, version }: DoneMarkers): Script {
  return sh`${kubeadm && writeMarker("kubeadm", kubeadm)}
    ${kubelet && writeMarker("kubelet", kubelet)}
    ${writeMarker("version", version)}`;
}
