import type { Resource } from "../../../../tofu/resource.ts";
import { hasReached, type Stage } from "../notes.ts";
import { buildAccounts } from "./accounts.ts";
import { buildBootstrap } from "./bootstrap.ts";
import { buildDns } from "./dns.ts";
import { type Frame, placeOf } from "./frame.ts";
import { buildApiAddresses, buildExternalBalancer, buildInternalBalancer } from "./load-balancers.ts";
import { buildInstance, buildMasterGroups } from "./machines.ts";
import { buildFirewalls, buildNetwork } from "./network.ts";

/** What exists once `frame.stage` is done. Names leave out the infra id, so that a plan can list them beforehand. */
export function buildRoot(frame: Frame): Resource[] {
  const { blueprint } = frame;
  const from = <Item>(stage: Stage, items: Item[]): Item[] => (hasReached(frame.stage, stage) ? items : []);
  const before = <Item>(stage: Stage, items: Item[]): Item[] => (hasReached(frame.stage, stage) ? [] : items);

  const network = buildNetwork(frame);
  const accounts = buildAccounts(frame);
  const addresses = buildApiAddresses(frame, network);
  const { internal, external } = addresses;
  const bootstrap = buildBootstrap(frame, network);
  const masters = blueprint.masters.map((machine) =>
    buildInstance(frame, network, "master", machine, { account: accounts.master }),
  );
  const workers = blueprint.workers.map((machine) =>
    buildInstance(frame, network, "worker", machine, { account: accounts.worker }),
  );
  const groups = buildMasterGroups(frame, network, masters);
  const backends = [...groups, ...before("detach-bootstrap", [bootstrap.group])];
  const members = [...masters, ...before("detach-bootstrap", [bootstrap.instance])];

  return [
    ...from("infrastructure", [
      ...network.resources,
      ...buildFirewalls(frame, network),
      ...accounts.resources,
      ...(external ? [internal, external] : [internal]),
      ...buildDns(frame, network, addresses),
      ...before("delete-bootstrap", bootstrap.prerequisites),
    ]),
    ...from("machines", [
      ...before("delete-bootstrap", [bootstrap.instance, bootstrap.group]),
      ...masters,
      ...groups,
      ...buildInternalBalancer(frame, network, internal, backends),
      ...(external ? buildExternalBalancer(frame, external, members) : []),
    ]),
    ...from("workers", workers),
  ].map((built) => Object.assign(built, { cluster: blueprint.name, at: built.at ?? placeOf(frame) }));
}
