import { createServer } from "node:http";
import { expect, it } from "vitest";
import { createClient } from "../../src/platforms/gcp/api/client.ts";
import { listLoadBalancers } from "../../src/platforms/gcp/leftovers/sweep.ts";
import type { GcpRun } from "../../src/platforms/gcp/run.ts";
import { fleetOf, fleetText } from "./gke-fleet.ts";

const base = "projects/example-project/global";
const link = (path: string) => `https://www.googleapis.com/compute/v1/${base}/${path}`;
const replies: Record<string, object[]> = {
  backendServices: [
    {
      ...{ name: "s", selfLink: link("backendServices/s"), protocol: "HTTP", healthChecks: [link("healthChecks/h")] },
      usedBy: [{ reference: link("urlMaps/m") }],
    },
  ],
  urlMaps: [{ name: "m", selfLink: link("urlMaps/m"), pathMatchers: [{ defaultService: link("backendServices/s") }] }],
};

it("reads what each part of a load balancer refers to, and reports what it may not list", async ({
  onTestFinished,
}) => {
  const server = createServer(({ url = "" }, response) => {
    const collection = url.split("/").at(-1) as string;
    response.statusCode = url.includes("/example-host/") ? 403 : 200;
    const items = url.includes("/aggregated/") ? { global: { [collection]: replies[collection] } } : [];
    response.end(JSON.stringify({ items }));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${(server.address() as { port: number }).port}/`;
  const events: unknown[] = [];
  const run = {
    fleet: fleetOf(fleetText({})),
    env: { GOOGLE_OAUTH_ACCESS_TOKEN: "dummy", GOOGLE_COMPUTE_CUSTOM_ENDPOINT: endpoint },
    signal: new AbortController().signal,
    emit: (event: unknown) => events.push(event),
    conceal() {},
  } as unknown as GcpRun;
  run.client = createClient(run.env, async () => "test", run.signal);

  expect(
    (await listLoadBalancers(run, "example-project", ["example-host"])).map(({ path, uses }) => [path, uses]),
  ).toEqual([
    [`${base}/backendServices/s`, [`${base}/healthChecks/h`]],
    [`${base}/urlMaps/m`, [`${base}/backendServices/s`]],
  ]);
  expect(events).toMatchObject([{ kind: "skipped", reason: expect.stringContaining("example-host") }]);
});
