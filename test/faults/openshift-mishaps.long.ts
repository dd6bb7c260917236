import { describeFaults, mishaps } from "../support/faults.ts";
import { destroying, installing } from "./openshift-scenarios.ts";

await describeFaults(installing, { ...mishaps, sample: 4, concurrent: true });
await describeFaults(destroying, { ...mishaps, sample: 4, concurrent: true });
