import { hasErrors } from "../../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../../diagnostics/failure.ts";
import type { Checkup } from "../../platforms/platform.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { inspectTools } from "../../toolchain/inspect.ts";
import type { RunOptions } from "../options.ts";
import type { DoctorResult } from "../results.ts";
import { type Session, withSession } from "../session.ts";

function failing(subject: string): (thrown: unknown) => Checkup[] {
  return (thrown) => [{ subject, diagnostics: diagnosticsOf(thrown) }];
}

async function checkTools({ processEnv: env = process.env, signal }: RunOptions): Promise<Checkup[]> {
  const reports = Object.values(await inspectTools({ env, signal }));
  return reports.map(({ title, summary }) => ({ subject: title, found: summary, diagnostics: [] }));
}

async function checkPlatforms({ run, connections }: Session): Promise<{ checks: Checkup[] }> {
  const found = `${run.store.place}${run.applied ? "" : "; nothing applied yet"}`;
  const checks: Checkup[] = [{ subject: "state", found, diagnostics: [] }];
  for (const { name, connection } of await connections()) {
    checks.push(...(await connection.doctor().catch(failing(name))));
  }
  return { checks };
}

/** Checks the tools and, given a fleet, its state and credentials. It installs and changes nothing. */
export async function doctor(fleet: Fleet | undefined, options: RunOptions = {}): Promise<DoctorResult> {
  const tools = await checkTools(options).catch(failing("tools"));
  const empty = { checks: [] as Checkup[] };
  const own =
    fleet && (await withSession(fleet, options, { command: "doctor", takesLock: false, empty }, checkPlatforms));
  const unopened = own?.diagnostics.length ? [{ subject: "state", diagnostics: own.diagnostics }] : [];
  const checks = [...tools, ...unopened, ...(own?.checks ?? [])].map((check) => ({
    ...check,
    diagnostics: fleet?.place(check.diagnostics) ?? check.diagnostics,
  }));
  const diagnostics = checks.flatMap((check) => check.diagnostics);
  return {
    ok: !hasErrors(diagnostics),
    diagnostics,
    sandbox: options.sandbox ?? false,
    skipped: own?.skipped ?? [],
    checks,
  };
}
