/** An install's stages in order, each with its title. The record holds the first one that is not finished. */
export const stageTitles = {
  assets: "make the installer's assets",
  infrastructure: "create the network, accounts and DNS",
  machines: "start bootstrap and the control plane",
  "wait-bootstrap": "wait for bootstrap",
  "detach-bootstrap": "take bootstrap out of the load balancers",
  "delete-bootstrap": "delete bootstrap",
  workers: "start the workers",
  certificates: "approve the workers' certificates",
  ingress: "publish the ingress records",
  "wait-install": "wait for the install",
  installed: "installed",
};

export type Stage = keyof typeof stageTitles;

export const stages = Object.keys(stageTitles) as Stage[];

export function hasReached(stage: Stage, other: Stage): boolean {
  return stages.indexOf(stage) >= stages.indexOf(other);
}

export function stagesFrom(stage: Stage): Stage[] {
  return stages.slice(stages.indexOf(stage));
}

/** The control plane runs without bootstrap, so the cluster is never started afresh again. */
export function hasComeUp(stage: Stage): boolean {
  return hasReached(stage, "detach-bootstrap");
}
