import { describeFaults, kills } from "../support/faults.ts";
import { destroying } from "./openshift-scenarios.ts";

await describeFaults(destroying, { ...kills, concurrent: true });
