import { isMap } from "../base/json.ts";
import { type KeelyardError, keelyardError } from "../diagnostics/failure.ts";

export function damaged(what: string, why: string, hint = "restore it from a backup"): KeelyardError {
  return keelyardError("state-damaged", `${what} is damaged: ${why}`, { hint });
}

/** Every stored format has a `version`. */
export function refuseNewer(what: string, stored: unknown, newestKnown: number): void {
  const version = isMap(stored) ? stored.version : undefined;
  if (typeof version !== "number" || version <= newestKnown) return;
  throw keelyardError(
    "state-too-new",
    `${what} has format ${version}, and this Keelyard reads up to format ${newestKnown}`,
    {
      hint: "upgrade Keelyard",
    },
  );
}

export function changedMeanwhile(title: string): KeelyardError {
  return keelyardError("state-changed", `someone else wrote the record in ${title} after this run read it`, {
    hint: "make sure that no other run is under way, then run the same command again",
  });
}

export function secretsNeedPassphrase(what: string, title: string): KeelyardError {
  return keelyardError("passphrase-needed", `${what} is a secret, and ${title} would hold it unencrypted`, {
    at: ["state"],
    hint: "set state.passphrase, as in `passphrase: { fromEnv: KEELYARD_PASSPHRASE }`",
  });
}
