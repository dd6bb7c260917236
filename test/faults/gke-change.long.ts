import { describeFaults, kills } from "../support/faults.ts";
import { change, projectCreation } from "./gke-scenarios.ts";

await describeFaults(change, { ...kills, concurrent: true });
await describeFaults(projectCreation, { ...kills, concurrent: true });
