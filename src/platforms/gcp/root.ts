import type { Arguments } from "../../tofu/arguments.ts";
import { openRoot, type Root, type RootDefinition } from "../../tofu/root.ts";
import { impersonatedByTofu, settingsOf } from "./api/credentials.ts";
import { gcpInventory } from "./inventory.ts";
import type { GcpRun } from "./run.ts";

export function providerOf(run: GcpRun): Arguments {
  const { project, region, impersonate } = settingsOf(run);
  return {
    project,
    region,
    impersonate_service_account: impersonatedByTofu(run.env, impersonate),
    add_terraform_attribution_label: false,
    poll_interval: `${run.client.pollMs}ms`,
    // The default of 3 s is paid at each refresh of an API.
    batching: { send_after: "250ms" },
  };
}

async function tofuEnv(run: GcpRun): Promise<Record<string, string>> {
  const { impersonate } = settingsOf(run);
  const handsToken = impersonate !== undefined && !impersonatedByTofu(run.env, impersonate);
  return handsToken ? { GOOGLE_OAUTH_ACCESS_TOKEN: await run.client.token() } : {};
}

/** An OpenTofu root of the Google provider, which recovers from whatever an earlier run left. */
export async function openGcpRoot(
  run: GcpRun,
  definition: Omit<RootDefinition, "provider" | "inventory">,
): Promise<Root> {
  const provider = { arguments: providerOf(run), env: await tofuEnv(run) };
  const root = await openRoot(run, { ...definition, provider, inventory: gcpInventory(run) });
  return {
    ...root,
    apply: (changes, confirm) =>
      changes.some(({ type }) => type === "google_project_iam_member")
        ? run.iamWriter(root.apply, changes, confirm)
        : root.apply(changes, confirm),
  };
}
