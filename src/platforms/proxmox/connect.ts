import { keelyardError } from "../../diagnostics/failure.ts";
import { oncePerRun, type Run } from "../../engine/run.ts";
import { sectionsOf } from "../../spec/fleet.ts";
import { resolvePath } from "../../spec/secrets.ts";
import { Client, type Credentials } from "./api/client.ts";
import { fileTrust, systemTrust, type Trust } from "./api/trust.ts";
import { type ApiSettings, proxmoxSections } from "./schema.ts";

/** The file's, or the last applied one once the file has dropped it along with its clusters. */
export function apiSettingsOf({ fleet, applied }: Run): ApiSettings {
  const connection =
    sectionsOf(fleet, proxmoxSections).proxmox ?? (applied && sectionsOf(applied, proxmoxSections).proxmox);
  if (connection) return connection;
  const hint = "put the `proxmox` section back until its clusters are destroyed";
  throw keelyardError("missing-key", "the file does not say how to reach Proxmox", { hint });
}

/** The endpoint as the record keeps it. An override's port is left out, since a tunnel's changes from run to run. */
export function endpointName(run: Run): string {
  const { endpoint } = apiSettingsOf(run);
  const override = run.env.KEELYARD_PROXMOX_ENDPOINT;
  return override && URL.canParse(override) ? `${endpoint} at ${new URL(override).hostname}` : endpoint;
}

async function credentialsOf(run: Run, { token, username = "", password }: ApiSettings): Promise<Credentials> {
  if (token) return { tokenId: token.id, secret: (await run.secret(token.secret)).trim() };
  return { username, password: password ? await run.secret(password) : "" };
}

function trustOf(run: Run, { tls }: ApiSettings): Trust | Promise<Trust> {
  const fingerprint = run.env.KEELYARD_PROXMOX_FINGERPRINT || tls?.fingerprint;
  if (fingerprint) return { fingerprint };
  return tls?.caFile ? fileTrust(resolvePath(run.fleet.dir, tls.caFile)) : systemTrust(run.env);
}

export const clientOf = oncePerRun(async (run): Promise<Client> => {
  const connection = apiSettingsOf(run);
  const endpoint = run.env.KEELYARD_PROXMOX_ENDPOINT || connection.endpoint;
  if (!endpoint.startsWith("https://") || !URL.canParse(endpoint)) {
    const hint = "unset it, or give an address such as https://pve.example.com:8006";
    throw keelyardError("invalid-value", "KEELYARD_PROXMOX_ENDPOINT is not an https URL", { hint });
  }
  return new Client({
    endpoint: new URL(endpoint),
    trust: await trustOf(run, connection),
    credentials: await credentialsOf(run, connection),
    signal: run.signal,
    conceal: (value) => run.conceal(value),
  });
});
