import { describeFaults, kills } from "../support/faults.ts";
import { change, projectCreation } from "./gke-scenarios.ts";

await describeFaults(change, kills);
await describeFaults(projectCreation, kills);
