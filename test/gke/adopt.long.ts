import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { plainTofu } from "../support/tofu.ts";
import { clustersPath, lines, openCloud, project } from "./cloud.ts";

const bare = `apiVersion: keelyard/v1\nname: shop\ngcp: { project: ${project}, region: us-central1 }\n`;

test("a module's cluster is handed over with nothing destroyed, and a renamed pool keeps its hardening", async () => {
  await using rig = await openCloud(bare);
  const { box, cloud, edit } = rig;
  cpSync(new URL("fixtures/module", import.meta.url), box.path("old"), { recursive: true });
  const tofu = await plainTofu(box.path("old"), cloud.env);
  await tofu("init");
  await tofu("apply", "-auto-approve");

  const { stdout: printed } = await box.run("adopt web");
  expect(parse(printed).clusters.web.overrides).toMatchObject({
    datapath_provider: "ADVANCED_DATAPATH",
    enable_intranode_visibility: true,
    binary_authorization: { evaluation_mode: "PROJECT_SINGLETON_POLICY_ENFORCE" },
    database_encryption: { state: "ENCRYPTED", key_name: expect.stringContaining("cryptoKeys/secrets") },
    gateway_api_config: { channel: "CHANNEL_STANDARD" },
  });
  edit(bare + printed);
  const adopted = await box.json("adopt web --terraform-state old/terraform.tfstate");
  expect(adopted).toMatchObject({ code: 0, adopted: ["web"], changes: [] });
  expect(await box.json("plan")).toMatchObject({ changes: [], diagnostics: [] });

  box.write("old/main.tf", box.read("old/main.tf").split('module "gke"')[0] + adopted.removedBlocks);
  await tofu("init");
  expect(await tofu("plan")).toContain("0 to add, 0 to change, 0 to destroy, 4 to forget");

  edit(bare + printed.replace(" main:", " next:"));
  const renamed = await box.json("apply --yes --allow-delete web/main");
  expect([renamed.code, lines(renamed).sort()]).toEqual([0, ["create web/next", "delete web/main"]]);
  expect((await cloud.api("GET", `${clustersPath}/web/nodePools/next`)).body.config).toMatchObject({
    imageType: "UBUNTU_CONTAINERD",
    shieldedInstanceConfig: { enableSecureBoot: true, enableIntegrityMonitoring: true },
    kubeletConfig: { cpuManagerPolicy: "static", podPidsLimit: "2048" },
    linuxNodeConfig: { sysctls: { "net.core.somaxconn": "1024" } },
  });
});
