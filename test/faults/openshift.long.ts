import { describeFaults, kills } from "../support/faults.ts";
import { installing } from "./openshift-scenarios.ts";

await describeFaults(installing, { ...kills, concurrent: true });
