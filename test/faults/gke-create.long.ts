import { describeFaults, kills } from "../support/faults.ts";
import { creation } from "./gke-scenarios.ts";

await describeFaults(creation, { ...kills, concurrent: true });
