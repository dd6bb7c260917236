import { warning } from "../../../diagnostics/diagnostic.ts";
import { ProxmoxError } from "../api/errors.ts";
import type { OwnVm } from "../live/inventory.ts";
import { describeWith, tagOf } from "../live/mark.ts";
import type { WantedVm } from "../wanted.ts";
import { migrate } from "./clone.ts";
import { reread, type VmContext, withRetries, writeOptions } from "./context.ts";
import { convergeWhileOff } from "./converge.ts";
import { dropInheritedProtection, recordVm, shutDown, start } from "./power.ts";

/** A datacenter's policy may forbid tags, and nothing depends on them. */
async function tag(context: VmContext, vm: OwnVm): Promise<void> {
  const tags = vm.config.tags?.split(";") ?? [];
  const own = tagOf(context.run.mark);
  if (tags.includes(own)) return;
  await writeOptions(context, vm, { tags: [...tags, own].join(";") }).catch((thrown: unknown) => {
    if (!(thrown instanceof ProxmoxError && thrown.status === 403)) throw thrown;
    const hint = "nothing depends on it; allow it under the datacenter's User Tag Access if you want it";
    context.warnings.push(warning("proxmox-task-warning", `Proxmox does not allow the tag ${own}`, { hint }));
  });
}

/** Takes a clone, or one that an earlier run left half done, to its first start. */
export async function finishVm(context: VmContext, wanted: WantedVm, cloned: OwnVm): Promise<void> {
  let vm = cloned;
  const step = (work: () => Promise<void>): Promise<void> =>
    withRetries(context, async () => {
      vm = await reread(context, vm);
      await work();
    });
  // Someone may have started a clone that an earlier run left, and a running VM cannot be migrated offline.
  if (vm.running) await shutDown(context, vm);
  await step(async () => {
    if (vm.host !== wanted.host) await migrate(context, wanted, vm);
  });
  await step(() => dropInheritedProtection(context, vm));
  vm = await convergeWhileOff(context, wanted, vm);
  await step(() => tag(context, vm));
  await context.kubeadm.forgetHostKey(context.cluster, wanted.name);
  await recordVm(context, vm);
  await step(() =>
    writeOptions(context, vm, { description: describeWith(vm.config.description, { ...vm.mark, preparing: false }) }),
  );
  await start(context, wanted, vm);
}
