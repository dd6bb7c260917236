import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, error, warning } from "../../diagnostics/diagnostic.ts";
import type { Change } from "../../engine/change.ts";
import type { Run } from "../../engine/run.ts";
import { parseProperties } from "./api/property-string.ts";
import { diskEntriesOf, type Group, groupsOf } from "./groups.ts";
import { detachedVolumesOf, diskAt, serialOf } from "./live/drives.ts";
import type { OwnVm, VmInventory } from "./live/inventory.ts";
import { type RecordedVm, recordedVms, unitId } from "./recorded-vms.ts";
import { checkDeletable, guardOf, vmType } from "./removals.ts";
import { stepsFor } from "./vms/converge.ts";
import { checkDisks, cloudInitSteps, diskSteps, slotsOf, surplusDisksOf } from "./vms/disk-steps.ts";
import { fieldOf, type Step } from "./vms/step.ts";
import { clusterIn, type WantedVm, wantedVms } from "./wanted.ts";

/** What is to be done for one VM that the file asks for. */
export type VmPlan = { wanted: WantedVm; changes: Change[]; lockedOut?: boolean } & (
  | { kind: "create"; live?: undefined }
  | { kind: "finish" | "renew" | "replace" | "update"; live: OwnVm }
);

export interface PlanInput {
  run: Run;
  inventory: VmInventory;
  /** The names that `--replace` gave. */
  replace: ReadonlySet<string>;
  /** The `authorized_keys` lines of a key that the file names. */
  keys: readonly string[];
}

/** Whether a control plane will still be there to take a node out of the cluster. */
export function keepsControlPlane(
  { inventory, replace }: Pick<PlanInput, "inventory" | "replace">,
  cluster: string,
): boolean {
  return [...inventory.own.values()].some(
    ({ mark }) =>
      mark.cluster === cluster &&
      mark.role === "controlPlane" &&
      !mark.preparing &&
      !mark.formerDisk &&
      !replace.has(mark.machine),
  );
}

function appliedGroupOf(run: Run, group: Group): Group | undefined {
  const applied = clusterIn(run.applied, group.cluster);
  return applied && groupsOf(applied).find(({ name }) => name === group.name);
}

function isAsApplied(run: Run, { group }: WantedVm): boolean {
  const before = appliedGroupOf(run, group);
  return run.record.clusters[group.cluster]?.last === "done" && isDeepStrictEqual(before?.settings, group.settings);
}

function reasonFor(steps: Step[], live: OwnVm, recorded: RecordedVm | undefined): string | undefined {
  if (!live.running) return "it is stopped, and will be started";
  if (steps.some(({ requires }) => requires === "sign-in"))
    return "it restarts, without a drain, to let Keelyard sign in";
  if (steps.some(({ requires }) => requires !== "nothing")) return "it is drained and restarted, one VM at a time";
  if (recorded?.restarting) return "its restart was cut short";
  if (recorded?.formerUser !== undefined) return "its earlier SSH key is still authorised";
  const onlyMarks = steps.length > 0 && steps.every(({ turn }) => turn === "mark");
  return onlyMarks ? "its mark has to list the settings that the file makes" : undefined;
}

function diskDeletionsOf(wanted: WantedVm, live: OwnVm): Change[] {
  return surplusDisksOf(wanted, live.config).map(([key]) => ({
    unit: unitId,
    cluster: wanted.group.cluster,
    type: "proxmox_disk",
    name: key === "dataDisk" ? wanted.name : key.replace("extraDisks.", `${wanted.name}/`),
    action: "delete",
    ...guardOf(live, "data"),
  }));
}

function planUpdate({ run, keys }: PlanInput, wanted: WantedVm, live: OwnVm): VmPlan[] {
  const steps = stepsFor(wanted, live, keys);
  const recorded = recordedVms(run)[wanted.name];
  const lacksLease = !wanted.network && !recorded?.lease;
  const reason = reasonFor(steps, live, recorded) ?? (lacksLease ? "its address is not known yet" : undefined);
  if (steps.length === 0 && !reason) return [];
  const base = { unit: unitId, cluster: wanted.group.cluster, name: wanted.name };
  const power = live.running ? [] : [{ path: "state", before: "stopped", after: "running" }];
  const lockedOut = steps.some(({ requires }) => requires === "sign-in");
  const restarts = live.running && (recorded?.restarting || steps.some(({ requires }) => requires !== "nothing"));
  const drift = isAsApplied(run, wanted) && !lockedOut;
  const changes: Change[] = [
    {
      ...base,
      type: vmType,
      action: "update",
      fields: [...steps.filter(({ turn }) => turn !== "mark").map(fieldOf), ...power],
      reason,
      ...(drift && { drift }),
      ...(restarts && { impact: { kind: "restart", nodes: 1 } }),
    },
    ...diskDeletionsOf(wanted, live),
  ];
  return [{ kind: "update", wanted, live, changes, lockedOut }];
}

function planVm(input: PlanInput, declared: WantedVm): VmPlan[] {
  const { run, inventory, replace } = input;
  const { name, group } = declared;
  const wanted = { ...declared, template: inventory.templates.get(name) };
  const live = inventory.own.get(name);
  const base = { unit: unitId, cluster: group.cluster, type: vmType, name };
  if (!live) {
    const gone = recordedVms(run)[name]?.uuid && { reason: "its VM is gone, and is rebuilt", drift: true };
    return [{ kind: "create", wanted, changes: [{ ...base, action: "create", ...gone }] }];
  }
  if (replace.has(name)) {
    const isLast = group.role === "controlPlane" && !keepsControlPlane(input, group.cluster);
    const guard = isLast ? { guard: group.cluster } : guardOf(live, "machine");
    return [
      {
        kind: "replace",
        wanted,
        live,
        changes: [{ ...base, action: "replace", reason: "--replace names it; the old VM goes first", ...guard }],
      },
    ];
  }
  if (live.mark.formerDisk) {
    const reason = "an earlier run began to give it a new root disk";
    const changes: Change[] = [
      { ...base, action: "replace", reason, harmless: true },
      ...diskDeletionsOf(wanted, live),
    ];
    return [{ kind: "renew", wanted, live, changes }];
  }
  if (!live.mark.preparing) return planUpdate(input, wanted, live);
  return [
    { kind: "finish", wanted, live, changes: [{ ...base, action: "create", reason: "an earlier run began it" }] },
  ];
}

function checkName({ run, inventory }: PlanInput, { name, group }: WantedVm): Diagnostic[] {
  const holder = inventory.guests.find((guest) => guest.name === name);
  if (!holder) return [];
  const taken = `${name} is the name of VM ${holder.vmid} on ${holder.node}`;
  const isOtherFleet = inventory.withFleetName.some(({ vmid }) => vmid === holder.vmid);
  return [
    error(
      "name-taken",
      `${taken}, which ${isOtherFleet ? `another fleet named ${run.mark.fleet} made` : "this fleet did not make"}`,
      {
        at: group.at,
        hint: "rename that VM, or give the cluster or this group another name",
      },
    ),
  ];
}

/** A new, empty disk would hide that the data is on a volume that someone has detached. */
function checkDetached(run: Run, { name, group }: WantedVm, { config, mark, vmid }: OwnVm): Diagnostic[] {
  const detached = detachedVolumesOf(config).find((volume) => volume !== mark.formerDisk);
  const applied = appliedGroupOf(run, group);
  const hadDisk = (key: string): boolean =>
    key === "dataDisk"
      ? group.role === "nfs"
      : Boolean(applied && diskEntriesOf(applied).some((disk) => disk.key === key));
  const lost = diskEntriesOf(group).find(({ key }) => key !== "disk" && hadDisk(key) && !diskAt(config, key));
  if (!detached || !lost || mark.preparing) return [];
  const title = lost.key === "dataDisk" ? "its data disk" : lost.key;
  const slot = slotsOf(config)(lost.settings.bus);
  return [
    error("proxmox-disk-layout", `${name} has lost ${title}, and ${detached} is detached from it`, {
      at: group.at,
      hint: `attach it with \`qm set ${vmid} --${slot} ${detached},serial=${serialOf(lost.key)}\`, or delete it to get an empty disk`,
    }),
  ];
}

function checkStaying(wanted: WantedVm, live: OwnVm): Diagnostic[] {
  const { name, group, network } = wanted;
  const found = checkDisks(wanted, live.config, name, "warning");
  if (live.mark.preparing) return found;
  const { ip } = parseProperties(live.config.ipconfig0, "ip");
  if (ip && (ip === "dhcp") === (network !== undefined)) {
    found.push(
      error("proxmox-address-fixed", `${name} cannot change between DHCP and a fixed address`, {
        at: group.locate("addresses"),
        hint: `put \`addresses\` back, or rebuild it with --replace ${name}`,
      }),
    );
  }
  const detachesDisk = diskSteps(wanted, live.config).some(({ path, after }) => path.endsWith(".bus") || !after);
  if (detachesDisk && live.config.protection === "1") {
    found.push(
      error("protected", `${name} has protection switched on in Proxmox, and this run would detach a disk of it`, {
        at: group.at,
        hint: `if you mean it, run \`qm set ${live.vmid} --protection 0\` first`,
      }),
    );
  }
  if (!group.settings.hosts.includes(live.host)) {
    found.push(
      warning("proxmox-host-unlisted", `${name} runs on ${live.host}, which is not in \`hosts\`, and stays there`, {
        at: group.locate("hosts"),
        hint: `migrate it in Proxmox, or rebuild it with --replace ${name}`,
      }),
    );
  }
  return found;
}

/** Without its cloud-init drive a VM does not start, so the storage that holds it must stay. */
function checkCloudInit({ inventory, keys }: PlanInput, declared: WantedVm, live: OwnVm): Diagnostic[] {
  const wanted = { ...declared, template: inventory.templates.get(declared.name) };
  const [move] = cloudInitSteps(wanted, live.config);
  if (!move || stepsFor(wanted, live, keys).some(({ path }) => path === move.path)) return [];
  return [
    warning("setting-stays", `the cloud-init drive of ${wanted.name} stays on ${move.before} while the VM runs`, {
      at: wanted.group.locate("disk", "storage"),
      hint: `keep ${move.before} until an apply has restarted the VM; or shut the VM down, and apply`,
    }),
  ];
}

/** New names for all control planes would mean a new, empty cluster beside the old one. */
function checkRoles({ inventory }: PlanInput, cluster: string, wanted: WantedVm[]): Diagnostic[] {
  const roles = new Map(wanted.map(({ name, group }) => [name, group.role]));
  const live = [...inventory.own.values()].map(({ mark }) => mark).filter((mark) => mark.cluster === cluster);
  const planes = live.filter(({ role }) => role === "controlPlane");
  const renamed = planes.every(({ machine }) => !roles.has(machine)) ? planes[0] : undefined;
  const odd = renamed ?? live.find(({ machine, role }) => (roles.get(machine) ?? role) !== role);
  if (!odd) return [];
  const keepsOnlyLost =
    renamed && wanted.some(({ group }) => group.role === "controlPlane" && group.name === odd.group);
  if (keepsOnlyLost) {
    return [
      error("proxmox-renamed", `${odd.machine} would go, and every control plane that stays has lost its VM`, {
        at: ["clusters", cluster, "controlPlane", "count"],
        hint: "apply the earlier `count` first, which rebuilds them; then lower it",
      }),
    ];
  }
  return [
    error("proxmox-renamed", `${odd.machine} is a ${odd.role} VM, and the file no longer has it as one`, {
      at: ["clusters", cluster, "controlPlane", "name"],
      hint: `control planes cannot be renamed: put the name ${odd.group} back`,
    }),
  ];
}

/** Compares a declared cluster with its VMs. */
export function planClusterVms(input: PlanInput, cluster: string): { vmPlans: VmPlan[]; diagnostics: Diagnostic[] } {
  const { run, inventory, replace } = input;
  const problems = inventory.problems.filter((problem) => problem.cluster === cluster);
  if (problems.length > 0) return { vmPlans: [], diagnostics: problems };
  const all = wantedVms(run, clusterIn(run.fleet, cluster));
  const diagnostics = all.flatMap((wanted) => {
    const live = inventory.own.get(wanted.name);
    if (!live) return checkName(input, wanted);
    return replace.has(wanted.name)
      ? checkDeletable(live)
      : [...checkStaying(wanted, live), ...checkDetached(run, wanted, live), ...checkCloudInit(input, wanted, live)];
  });
  return {
    vmPlans: all.flatMap((wanted) => planVm(input, wanted)),
    diagnostics: [...checkRoles(input, cluster, all), ...diagnostics],
  };
}
