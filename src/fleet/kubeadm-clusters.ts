import { keelyardError } from "../diagnostics/failure.ts";
import type { Run } from "../engine/run.ts";
import type { DesiredCluster } from "../kubeadm/machine.ts";
import { readState } from "../kubeadm/state.ts";
import { sectionsOf } from "../spec/fleet.ts";
import { Keyring } from "../state/keyring.ts";
import { stateSections } from "../state/schema.ts";
import type { Session } from "./session.ts";

/** The selected kubeadm clusters that have been applied. Throws if there is none. */
export async function appliedClusters(session: Session): Promise<DesiredCluster[]> {
  const { run, selected } = session;
  const applied = selected.filter((name) => readState(run, name)?.foundation);
  const found = await Promise.all(applied.map(async (name) => (await session.connectionOf(name)).desired?.(name)));
  const clusters = found.filter((desired) => desired !== undefined);
  if (clusters.length > 0) return clusters;
  const what = selected.length === 1 ? `${selected[0]} is no` : "there is no";
  throw keelyardError("not-kubeadm", `${what} kubeadm cluster that has been applied`, {
    hint: "this command is for the platforms proxmox and hosts, after `keelyard apply`",
  });
}

/** Backups are encrypted as the state is, and opened with its previous passphrase too. */
export async function backupKeyring(run: Run): Promise<Keyring> {
  const { passphrase, previousPassphrase } = sectionsOf(run.fleet, stateSections).state ?? {};
  return new Keyring(
    passphrase && (await run.secret(passphrase)),
    previousPassphrase && (await run.secret(previousPassphrase)),
  );
}

/** What the cipher text of a backup is bound to. */
export const backupKey = "backup";
