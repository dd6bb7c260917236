import { settingsOf } from "../api/credentials.ts";
import { awaitOperations } from "../api/operations.ts";
import { findProject } from "../api/projects.ts";
import { listClusters } from "../gke/api.ts";
import { isNamesake, type Marked, markLabels, readMark } from "../mark.ts";
import type { GcpRun } from "../run.ts";

/** The ids of the marks in the project that bear this fleet's name and environment. */
export async function markIds(run: GcpRun): Promise<string[]> {
  const client = run.client;
  const { project } = settingsOf(run);
  const home = await findProject(client, project);
  if (!home) return [];
  const lists = await Promise.all([
    listClusters(client, project),
    client.list<Marked>("compute", `projects/${project}/global/networks`, "items"),
    client.list<Marked>("iam", `projects/${project}/serviceAccounts`, "accounts"),
  ]);
  const marks = [home, ...lists.flat()].flatMap((live) => readMark(live) ?? []);
  return marks.filter((mark) => isNamesake(mark, run.mark)).map(({ id }) => id);
}

/** Adds the mark to the labels of these clusters, which restarts nothing. */
export async function markClusters(run: GcpRun, paths: readonly string[]): Promise<void> {
  const client = run.client;
  // GKE refuses a change while another runs.
  await awaitOperations(run, client, paths);
  await Promise.all(
    paths.map(async (path) => {
      const { resourceLabels, labelFingerprint } = await client.call<Marked & { labelFingerprint: string }>(
        "GET",
        "container",
        path,
      );
      const marked = { resourceLabels: { ...resourceLabels, ...markLabels(run.mark) }, labelFingerprint };
      await client.call("POST", "container", `${path}:setResourceLabels`, marked);
    }),
  );
  await awaitOperations(run, client, paths);
}
