import type { Found } from "../../tofu/inventory.ts";
import type { Entry } from "../../tofu/ledger.ts";
import type { Provider } from "../../tofu/provider.ts";
import { clusterType, poolType } from "./classes.ts";

const asExisting = "choose another name, or use it as it is with `existing: true`";

const whenTaken: Record<string, string> = {
  google_project: "take `create` out, to use the project as it is",
  google_service_account: "choose another name, or give its email to use it as it is",
  google_compute_network: asExisting,
  google_compute_subnetwork: asExisting,
  google_dns_managed_zone: asExisting,
};

function nameTakenHint({ type, name }: Entry, { owner }: Found): string {
  if (owner === "unmarked" && type === clusterType) {
    return `choose another name, or take it over with \`keelyard adopt ${name}\``;
  }
  if (owner === "unmarked" && type.endsWith("network")) {
    return `${asExisting}; \`keelyard adopt --network\` takes it over with its clusters`;
  }
  return whenTaken[type] ?? "choose another name";
}

function markLostHint({ type, cluster }: Entry): string {
  return type === clusterType || type === poolType
    ? `if it is this fleet's, run \`keelyard adopt ${cluster}\`; --only leaves it out meanwhile`
    : "if it is this fleet's, put its keelyard labels or description back; if not, have its owner rename or delete it";
}

function failureHint(text: string): string | undefined {
  return text.includes("IP_SPACE_EXHAUSTED")
    ? "`keelyard addresses` shows which range is full, and what would fit"
    : undefined;
}

export function kindOf({ type }: { type: string }): string {
  return type.replace(/^google_(compute_|container_)?/, "").replaceAll("_", " ");
}

/** How messages speak of Google's resources. */
export const wording: Pick<Provider, "kindOf" | "hints"> = {
  kindOf,
  hints: { afterFailure: failureHint, nameTaken: nameTakenHint, markLost: markLostHint },
};
