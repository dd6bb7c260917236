import { basename } from "node:path";
import { sameChoices } from "../addresses/choices.ts";
import { type Diagnostic, error, hasErrors, warning } from "../diagnostics/diagnostic.ts";
import { KeelyardError } from "../diagnostics/failure.ts";
import type { Run } from "../engine/run.ts";
import { checkFile, checkLayouts, choicesOf, layOut } from "./checks.ts";
import type { Session } from "./session.ts";

function checkPlatforms({ fleet, record }: Run): Diagnostic[] {
  return Object.entries(record.clusters).flatMap(([name, { platform }]) => {
    const now = fleet.clusters.get(name)?.platform ?? platform;
    if (now === platform) return [];
    return error("platform-changed", `${name} was applied on ${platform}, and is now declared on ${now}`, {
      at: ["clusters", name, "platform"],
      hint: `give the new cluster another name, or first run \`keelyard destroy --only ${name}\` with the old file`,
    });
  });
}

function checkLockFile({ run, keeper, locked }: Session): Diagnostic[] {
  const agrees = locked.id === run.record.id && sameChoices(locked.choices, keeper.chosen);
  if (agrees || run.record.serial === 0 || (locked.id === undefined && sameChoices(keeper.chosen, {}))) return [];
  return [
    warning("lock-overruled", `${basename(locked.path)} differs from the record of what was applied, which wins`, {
      hint: "an apply writes it anew from the record; commit it then",
    }),
  ];
}

/** Runs the offline checks, lays the fleet out around what exists, and makes those choices the run's. */
export async function survey(session: Session): Promise<void> {
  const { run, keeper, locked } = session;
  const layouts = layOut(run.fleet, keeper.chosen);
  const ofFile = [...checkPlatforms(run), ...checkFile(run.fleet)];
  const accept = (): Diagnostic[] => {
    const diagnostics = [...ofFile, ...checkLayouts(layouts)];
    if (hasErrors(diagnostics)) throw new KeelyardError(diagnostics);
    keeper.amend({ choices: choicesOf(keeper.chosen, layouts) });
    return diagnostics;
  };
  // The record may hold a range that was never built and no longer fits, which only a survey can let go of.
  const isRecordAtFault =
    hasErrors(checkLayouts(layouts)) && !hasErrors([...ofFile, ...checkLayouts(layOut(run.fleet, locked.choices))]);
  if (!isRecordAtFault) accept();
  for (const [name, runtime] of await session.runtimes()) {
    if (runtime.survey) layouts.set(name, await runtime.survey(keeper.chosen));
  }
  session.report([...accept(), ...checkLockFile(session)]);
}
