import type { Marked } from "../mark.ts";
import { type GcpClient, GcpError } from "./client.ts";

export interface LiveProject extends Marked {
  projectNumber: string;
}

/** Google answers 403 both for a project that does not exist and for one that is somebody else's. */
export async function findProject(client: GcpClient, id: string): Promise<LiveProject | undefined> {
  try {
    return await client.call<LiveProject>("GET", "resourcemanager", `projects/${id}`);
  } catch (thrown) {
    if (thrown instanceof GcpError && [403, 404].includes(thrown.status) && !thrown.disabled) return undefined;
    throw thrown;
  }
}

/** Reads something of a project that may be yet to be created. */
export async function unlessProjectAbsent<Reply>(
  client: GcpClient,
  project: string,
  read: Promise<Reply>,
): Promise<Reply | undefined> {
  try {
    return await read;
  } catch (thrown) {
    if (thrown instanceof GcpError && thrown.status === 403 && !(await findProject(client, project))) return undefined;
    throw thrown;
  }
}
