import {
  lstatSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it } from "vitest";
import { parse } from "yaml";
import { kubeconfigOf } from "../../src/kubernetes/access.ts";
import { mergeKubeconfig } from "../../src/kubernetes/kubeconfig-merge.ts";

const ours = (server = "https://192.0.2.1") =>
  kubeconfigOf([{ context: "web", server, user: { token: "new" }, credentials: async () => ({ token: "" }) }]);

const theirs = `apiVersion: v1
kind: Config
# The cluster at home.
clusters:
- name: home
  cluster:
    server: https://192.0.2.9
    insecure-skip-tls-verify: yes
contexts:
- name: home
  context: { cluster: home, user: home }
current-context: home
users:
- name: home
  user:
    token: "0123"
`;

let dir: string;
const path = (name: string) => join(dir, name);
const read = (name: string) => readFileSync(path(name), "utf8");
beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), "keelyard-kubeconfig-"));
});
afterEach(() => rmSync(dir, { recursive: true }));

it("makes a private ~/.kube/config, and chooses no current context", async () => {
  expect((await mergeKubeconfig(ours(), { HOME: dir })).merged).toEqual([{ file: path(".kube/config") }]);
  expect(parse(read(".kube/config"))).toEqual({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "web", cluster: { server: "https://192.0.2.1" } }],
    contexts: [{ name: "web", context: { cluster: "web", user: "web" } }],
    users: [{ name: "web", user: { token: "new" } }],
  });
  expect(statSync(path(".kube/config")).mode & 0o777).toBe(0o600);
});

it("only adds lines, keeps a private backup and the link, and does nothing the second time", async () => {
  writeFileSync(path("real"), theirs);
  symlinkSync(path("real"), path("config"));
  const { merged } = await mergeKubeconfig(ours(), { KUBECONFIG: path("config") });
  const lines = read("real").split("\n");
  expect(theirs.split("\n").filter((line) => !lines.includes(line))).toEqual([]);
  expect(parse(read("real")).contexts.map(({ name }: { name: string }) => name)).toEqual(["home", "web"]);
  expect(lstatSync(path("config")).isSymbolicLink()).toBe(true);
  expect(readFileSync(merged[0]?.backup as string, "utf8")).toBe(theirs);
  expect(statSync(merged[0]?.backup as string).mode & 0o777).toBe(0o600);
  expect((await mergeKubeconfig(ours(), { KUBECONFIG: path("config") })).merged).toEqual([]);
  expect(readdirSync(dir)).toHaveLength(3);
});

it("updates an entry in the file of KUBECONFIG that has it, and keeps the context's namespace", async () => {
  const old = {
    ...ours("https://192.0.2.7"),
    contexts: [{ name: "web", context: { cluster: "x", namespace: "mine" } }],
  };
  writeFileSync(path("first"), theirs);
  writeFileSync(path("second"), JSON.stringify(old));
  const env = { KUBECONFIG: ["absent", "first", "second"].map(path).join(":") };
  expect((await mergeKubeconfig(ours(), env)).diagnostics).toMatchObject([{ code: "kubeconfig-entry-replaced" }]);
  expect(read("first")).toBe(theirs);
  expect(JSON.parse(read("second"))).toMatchObject({
    clusters: [{ cluster: { server: "https://192.0.2.1" } }],
    contexts: [{ context: { cluster: "web", user: "web", namespace: "mine" } }],
  });
  expect(readdirSync(dir)).not.toContain("absent");
});

it.each([
  "",
  "# nothing yet\n",
  "apiVersion: v1\nclusters: null\nusers: []\n",
  `\ufeff${theirs.replaceAll("\n", "\r\n")}`,
])("merges into %j", async (text) => {
  writeFileSync(path("config"), text);
  await mergeKubeconfig(ours(), { KUBECONFIG: path("config") });
  expect(parse(read("config")).users.at(-1)).toEqual({ name: "web", user: { token: "new" } });
});

it.each([
  ["users: [\n  token: hunter2: x: y\n", /line \d is not valid YAML$/],
  ["kind: Deployment\n", /not a kubeconfig/],
  ["version: 1\nenvironments: {}\n", /not a kubeconfig/],
  ['{ "version": 4, "serial": 1, "resources": [] }', /not a kubeconfig/],
  ["clusters: { a: 1 }\n", /`clusters` is not a list/],
])("leaves %j alone", async (text, problem) => {
  writeFileSync(path("config"), text);
  await expect(mergeKubeconfig(ours(), { KUBECONFIG: path("config") })).rejects.toThrow(problem);
  expect([read("config"), readdirSync(dir)]).toEqual([text, ["config"]]);
});

it("respects kubectl's lock", async () => {
  writeFileSync(path("config.lock"), "");
  await expect(mergeKubeconfig(ours(), { KUBECONFIG: path("config") })).rejects.toThrow(/another program is writing/);
  expect(readdirSync(dir)).toEqual(["config.lock"]);
});
