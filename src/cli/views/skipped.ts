import { groupBy } from "../../base/collections.ts";
import type { Skip } from "../../engine/events.ts";
import { withoutName } from "../../spec/names.ts";
import type { Channel } from "../channel.ts";
import { brief, wrap } from "../layout.ts";

function stepsView(skipped: readonly Skip[], err: Channel): string[] {
  const steps = groupBy(skipped, ({ step, cluster }) => withoutName(step, cluster)).map((like) => ({
    step: like[0].step,
    clusters: brief(like.flatMap(({ cluster }) => cluster ?? [])),
  }));
  return groupBy(steps, ({ clusters }) => clusters).flatMap((own) => {
    const [{ clusters }] = own;
    return wrap(`${clusters && `${clusters}: `}${own.map(({ step }) => step).join("; ")}`, err, "  - ");
  });
}

/** Names each step that was not run, under its reason. */
export function skippedView(skipped: readonly Skip[], err: Channel): string[] {
  return groupBy(skipped, ({ reason, cluster }) => withoutName(reason, cluster)).flatMap((sameReason) => [
    ...wrap(`${err.paint("yellow", "Skipped")} (${sameReason[0].reason}):`, err, "", "  "),
    ...stepsView(sameReason, err),
    "",
  ]);
}
