export const leasesPath = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";

/** What Keelyard reads of the Lease that a kubelet renews to show that it is alive. */
export interface ListedLease {
  metadata: { name: string };
  spec: { renewTime: string; leaseDurationSeconds: number };
}

/**
 * Judges the leases of one wait. A node whose kubelet was cut off stays Ready for 50 seconds, and can be marked as not
 * Ready just as it comes back. A control plane's kubelet is cut off for about that long when its API server restarts.
 */
export class LeaseWatch {
  readonly #firstSeen = new Map<string, string>();

  /**
   * `now` is by the node's clock. kubelet renews four times in a lease's duration, so half of it means a missed renewal.
   * One that this wait has seen counts whatever its time says, since a clock may be set anew at a boot.
   */
  isCurrent({ metadata: { name }, spec }: ListedLease, now: number): boolean {
    const first = this.#firstSeen.get(name) ?? spec.renewTime;
    this.#firstSeen.set(name, first);
    const ageSeconds = (now - Date.parse(spec.renewTime)) / 1000;
    return spec.renewTime !== first || ageSeconds < spec.leaseDurationSeconds / 2;
  }
}
