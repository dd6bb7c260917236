import { describeFaults, mishaps } from "../support/faults.ts";
import { creation, destruction } from "./gke-scenarios.ts";

await describeFaults(creation, { ...mishaps, sample: 12, concurrent: true });
await describeFaults(destruction, { ...mishaps, sample: 4, concurrent: true });
