import { type Diagnostic, error } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../diagnostics/failure.ts";

/** A call or a task that did not succeed. `status` is 0 where no answer came, and 200 for a task. */
export class ProxmoxError extends KeelyardError {
  readonly status: number;
  /** Proxmox's own words. */
  readonly reason: string;

  constructor(action: string, status: number, reason: string, notes: string[] = []) {
    super(describe(action, status, reason, notes));
    this.status = status;
    this.reason = reason;
  }
}

function describe(action: string, status: number, reason: string, notes: string[]): Diagnostic {
  if (status === 0) {
    return error("proxmox-unreachable", `Proxmox did not answer ${action}: ${reason}`, {
      at: ["proxmox", "endpoint"],
      hint: "check the endpoint and the way to it, then run the same command again",
    });
  }
  if (status === 401) {
    return error("proxmox-sign-in-failed", `Proxmox refused the credentials: ${reason}`, {
      at: ["proxmox"],
      hint: "check the password or the token's secret, and the realm after the @",
    });
  }
  if (status === 403) {
    return error("proxmox-privilege-missing", `Proxmox refused ${action}: ${reason}`, {
      hint: "grant that privilege; `keelyard doctor` lists all that are missing",
    });
  }
  if (status === 595 || status === 596) {
    return error("proxmox-host-unreachable", `Proxmox could not pass on ${action}: ${status} ${reason}`, {
      hint: "bring that host back, then run the same command again",
    });
  }
  return error("proxmox-refused", `${action} failed: ${reason}`, {
    notes,
    hint: "fix that in Proxmox or in the fleet file; the next run continues from here",
  });
}

/** Nearly every refusal is a 500, so only its text shows whether it may go away. */
const transientReasons = [
  /can't lock file .* got timeout/,
  /got lock request timeout/,
  /VM is locked/,
  /checksum mismatch/,
  /already running/,
  /is running - destroy failed/,
  /too many|internal (server )?error|temporarily unavailable/i,
];

/** Whether to look again and retry. After one of these a write may or may not have happened. */
export function isTransient(thrown: unknown): thrown is ProxmoxError {
  if (!(thrown instanceof ProxmoxError)) return false;
  return (
    [0, 429, 502, 503, 504, 595, 596].includes(thrown.status) ||
    transientReasons.some((pattern) => pattern.test(thrown.reason))
  );
}

export function hasReason(thrown: unknown, words: RegExp): boolean {
  return thrown instanceof ProxmoxError && words.test(thrown.reason);
}
