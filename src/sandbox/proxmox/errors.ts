import { Refusal, Reply } from "../frame/emulator.ts";

/** The reason is the text of the status line. Only newer servers repeat it in the body. */
export function pveError(status: number, reason: string, errors?: Record<string, string>): Refusal {
  const body = { data: null, message: `${reason}\n`, ...(errors && { errors }) };
  return new Refusal(reason, new Reply(status, body, { connection: "close" }, reason));
}

/** Proxmox answers 500 for any error in a handler, even a missing VM. */
export function failure(reason: string): Refusal {
  return pveError(500, reason);
}

export function badParameters(errors: Record<string, string>): Refusal {
  return pveError(400, "Parameter verification failed.", errors);
}

export function asOfRelease8({ message, reply }: Refusal): Refusal {
  const { message: _, ...body } = reply.body as Record<string, unknown>;
  return new Refusal(message, new Reply(reply.status, body, reply.headers, reply.statusText));
}
