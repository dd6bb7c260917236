import { describe, expect, test } from "vitest";
import { diagnosticsOf } from "../../src/diagnostics/failure.ts";
import { validate } from "../../src/fleet/operations/validate.ts";
import { readSecret } from "../../src/spec/secrets.ts";
import { workspace } from "../support/cli.ts";

const uuid = "0f1e2d3c-aaaa-4bbb-8ccc-123456789abc";
const token = `ops@pve!ci=${uuid}`;
const keyLine = "b3BlbnNzaC1rZXkt/djEAAAAABG5vbmUAAAAEbm9uZQAAAA/AAAAABAAAAMwAAAAtzc2gt";

function fleetFile({ proxmox = "token: { id: ops@pve!ci, secret: { fromEnv: TOKEN } }", lab = "", top = "" }) {
  const indented = (text: string, spaces: number) => text.replace(/^/gm, " ".repeat(spaces));
  return `apiVersion: keelyard/v1
name: home
${top}
proxmox:
  endpoint: https://pve.example.com:8006
${indented(proxmox, 2)}
clusters:
  lab:
    platform: proxmox
    version: 1.34.3
    ssh: { user: debian }
    vm: { hosts: [pve], template: debian, addresses: { range: 192.0.2.0/26, gateway: 192.0.2.1/24 } }
${indented(lab, 4)}
`;
}

async function diagnosticsFor(parts: Parameters<typeof fleetFile>[0]) {
  const box = workspace({ "keelyard.yaml": fleetFile(parts) });
  return (await validate({ file: box.path("keelyard.yaml") })).diagnostics;
}

describe("validate does not repeat", () => {
  test.each([
    ["a token in place of its map", { proxmox: "token: a@pve!ci=hunter2" }],
    ["a password in place of the token", { proxmox: "token: hunter2" }],
    ["a token on the line below", { proxmox: "token:\n  hunter2" }],
    ["a token as its id", { proxmox: `token: { id: ${token}, secret: { fromEnv: TOKEN } }` }],
    ["a token as its id, in a block", { proxmox: `token:\n  id: ${token}\n  secret: { fromEnv: TOKEN }` }],
    ["a secret as the id", { proxmox: "token:\n  id: hunter2\n  secret: { fromEnv: TOKEN }" }],
    ["a token as a key", { proxmox: `token: { ${token} }` }],
    ["a token's secret as a key", { proxmox: `token: { id: ops@pve!ci, ${uuid} }` }],
    ["a secret that has lost its key", { proxmox: "token: { id: ops@pve!ci, hunter2 }" }],
    ["a token's secret under a wrong key", { proxmox: "token: { id: ops@pve!ci, value: hunter2 }" }],
    ["a token as the user", { proxmox: `username: ${token}\npassword: { fromEnv: PASSWORD }` }],
    ["a password under a wrong key", { proxmox: "username: ops@pve\nlogin: hunter2" }],
    ["a password below its key, in broken YAML", { proxmox: "username: ops@pve\npassword:\n  @hunter2" }],
    ["a password after a reference", { proxmox: "username: ops@pve\npassword: { fromEnv: A, hunter2 ]" }],
    ["a login as text", { lab: "addons: { charts: { web: { chart: ./web, login: me/hunter2 } } }" }],
    ["secret values as text", { lab: "addons: { charts: { web: { chart: ./web, secretValues: hunter2 } } }" }],
    ["a URL's password", { lab: "addons: { manifests: { web: { files: ['https://me:hunter2@example.com/a'] } } }" }],
    [
      "a token in a URL",
      { lab: "addons:\n  ingress:\n    type: traefik\n    repository: https://hunter2@example.com" },
    ],
    ["a line of a key", { lab: `cni: |\n  first\n ${keyLine}` }],
    ["a passphrase in place of its map", { top: "state:\n  encryption: hunter2" }],
  ])("%s", async (_, parts) => {
    const diagnostics = await diagnosticsFor(parts);
    expect(diagnostics.map(({ severity }) => severity)).toContain("error");
    expect(JSON.stringify(diagnostics)).not.toMatch(/hunter2|123456789abc|AAAAABG5vbm/);
  });

  test("but still shows an ordinary mistake with its line", async () => {
    expect(await diagnosticsFor({ lab: "cni: flanel" })).toMatchObject([
      { message: expect.stringContaining('"flanel"'), excerpt: { text: "    cni: flanel" } },
    ]);
  });
});

describe("a reference that cannot be read", () => {
  const problemsOf = (reference: Parameters<typeof readSecret>[0]) =>
    readSecret(reference, { dir: workspace({}).dir, env: {} }).then(() => [], diagnosticsOf);

  test.each([
    { fromEnv: uuid },
    { fromEnv: "hunter2" },
    { fromEnv: token },
    { fromFile: `-----BEGIN OPENSSH PRIVATE KEY-----\n${keyLine}\n` },
    { fromFile: '{"auths":{"quay.io":{"auth":"hunter2"}}}' },
  ])("is not repeated if it may be the secret itself (%#)", async (reference) => {
    const problems = await problemsOf(reference);
    expect(problems).toMatchObject([{ code: "secret-missing" }]);
    expect(JSON.stringify(problems)).not.toMatch(/hunter2|123456789abc|AAAAABG5vbm/);
  });

  test.each([{ fromEnv: "PROXMOX_TOKEN" }, { fromEnv: "TF_VAR_password" }, { fromFile: "secrets/token.txt" }])(
    "is named otherwise (%j)",
    async (reference) => {
      expect((await problemsOf(reference))[0].message).toContain(Object.values(reference)[0]);
    },
  );
});
