import { GcpError } from "../../api/client.ts";
import { unlessGone } from "../../api/compute.ts";
import type { GcpRun } from "../../run.ts";
import type { Leftover } from "./leftovers.ts";

interface Policy {
  bindings?: { members: string[] }[];
}

export async function removeBucket(run: GcpRun, { path }: Leftover): Promise<void> {
  const objects = await run.client.list<{ name: string; generation: string }>(
    "storage",
    `${path}/o?versions=true`,
    "items",
  );
  await Promise.all(
    objects.map(({ name, generation }) =>
      unlessGone(run, "DELETE", "storage", `${path}/o/${encodeURIComponent(name)}?generation=${generation}`),
    ),
  );
  await unlessGone(run, "DELETE", "storage", path);
}

async function revoke(run: GcpRun, project: string, members: readonly string[]): Promise<void> {
  const client = run.client;
  const options = { requestedPolicyVersion: 3 };
  for (let attempt = 1; ; attempt++) {
    const policy = await client.call<Policy>("POST", "resourcemanager", `projects/${project}:getIamPolicy`, {
      options,
    });
    if (!policy.bindings?.some((binding) => binding.members.some((member) => members.includes(member)))) return;
    const bindings = policy.bindings
      .map((binding) => ({ ...binding, members: binding.members.filter((member) => !members.includes(member)) }))
      .filter((binding) => binding.members.length > 0);
    try {
      await client.call("POST", "resourcemanager", `projects/${project}:setIamPolicy`, {
        policy: { ...policy, bindings },
      });
      return;
    } catch (thrown) {
      // The policy's etag shows that someone else wrote it in between.
      if (!(thrown instanceof GcpError && thrown.status === 409 && attempt < 6)) throw thrown;
    }
  }
}

/** The grants go first: a deleted account's would stay in the policy. */
export async function removeAccounts(run: GcpRun, project: string, accounts: readonly Leftover[]): Promise<void> {
  if (accounts.length === 0) return;
  await run.iamWriter(
    revoke,
    run,
    project,
    accounts.map(({ name }) => `serviceAccount:${name}`),
  );
  await Promise.all(accounts.map(({ path }) => unlessGone(run, "DELETE", "iam", path)));
}
