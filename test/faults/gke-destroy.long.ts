import { describeFaults, kills } from "../support/faults.ts";
import { destruction } from "./gke-scenarios.ts";

await describeFaults(destruction, { ...kills, concurrent: true });
