import { describe, expect, test } from "vitest";
import { fleetFromDocument } from "../../src/spec/resolve.ts";
import { cluster, fleetOf, head, problems, specs, toyFormat } from "./toy-format.ts";

describe("environments", () => {
  const body = `${cluster("location: ${env}-1")}environments:\n  dev: {}\n  prod: {}\n`;

  test("one is chosen by name", () => {
    expect(specs(body, { env: "prod" }).a.location).toBe("prod-1");
    expect(fleetOf(head + body, { env: "dev" })).toMatchObject({ environment: "dev", environments: ["dev", "prod"] });
  });

  test("a file that has them needs one", () => {
    expect(problems(body)).toMatchObject([{ code: "environment-required", hint: "pass --env with dev or prod" }]);
  });

  test.each([
    [body, "prd", "did you mean prod?"],
    [body, "constructor", "use dev or prod"],
    [cluster(), "dev", "it has no environments, so leave --env out"],
  ])("an unknown one is refused (%#)", (text, env, hint) => {
    expect(problems(text, { env })).toMatchObject([{ code: "environment-unknown", hint }]);
  });

  test.each([
    ["environments:\n  ../up: {}\n", "invalid-name"],
    ["environments:\n  dev:\n", "invalid-value"],
    ["environments: [dev]\n", "invalid-value"],
    ["environments:\n  dev:\n    environments: { a: {} }\n", "unknown-key"],
  ])("%j is refused", (text, code) => {
    expect(problems(text, { env: "dev" })).toMatchObject([{ code }]);
  });
});

describe("interpolation", () => {
  test("fills keys and strings", () => {
    const body = `vars: { team: red }\nclusters:\n  \${vars.team}-\${env}:\n    platform: toy\n    labels:\n      \${env}: \${cluster} of \${ vars.team }\nenvironments: { dev: {} }`;
    expect(specs(body, { env: "dev" })["red-dev"].labels).toEqual({ dev: "red-dev of red" });
  });

  test("takes a variable from the file, then the environment, then the command line", () => {
    const body = `vars: { a: file, b: file, c: file }\n${cluster("location: ${vars.a} ${vars.b} ${vars.c}")}environments:\n  dev: { vars: { b: env, c: env } }`;
    expect(specs(body, { env: "dev", vars: { c: "flag" } }).a.location).toBe("file env flag");
  });

  test("gives a lone reference its field's type", () => {
    const body = cluster("count: ${vars.n}", "location: ${vars.n}", "protect: ${vars.on}", "version: ${vars.v}");
    const expected = { count: 3, location: "3", protect: true, version: "1.30" };
    expect(specs(`vars: { n: 3, on: true, v: 1.30 }\n${body}`).a).toMatchObject(expected);
    expect(specs(body, { vars: { n: "3", on: "true", v: "1.30" } }).a).toMatchObject(expected);
  });

  test("passes on a list or a map, and variables that use others", () => {
    const body = `vars: { r: eu, z: ["\${vars.r}-a"], l: { me: "\${cluster}" } }\n${cluster("zones: ${vars.z}", "labels: ${vars.l}")}`;
    expect(specs(body).a).toMatchObject({ zones: ["eu-a"], labels: { me: "a" } });
  });

  test("fills a pattern before it is expanded", () => {
    expect(Object.keys(specs("clusters:\n  c{1..${vars.n}}: { platform: toy }", { vars: { n: "2" } }))).toEqual([
      "c1",
      "c2",
    ]);
  });

  test("reads $${ as a literal, once", () => {
    const body = `vars: { v: "$\${env}" }\n${cluster('location: $${file("x")} $${cluster} ${vars.v} ${vars.given} $5')}`;
    expect(specs(body, { vars: { given: "${env} $&" } }).a.location).toBe(
      '${file("x")} ${cluster} ${env} ${env} $& $5',
    );
  });

  test.each([
    [cluster("location: ${vars.nope}"), "var-undefined", "set it under vars, or pass --var nope=VALUE"],
    [`vars: { size: 1 }\n${cluster("count: ${vars.sise}")}`, "var-undefined", "did you mean ${vars.size}?"],
    [`vars: { size: 1 }\n${cluster("count: ${var.size}")}`, "reference-invalid", "did you mean ${vars.size}?"],
    [cluster("location: ${env}"), "reference-invalid", "declare `environments`, or use a variable"],
    [cluster('location: ${file("x")}'), "reference-invalid", expect.stringContaining("$${")],
    [cluster("location: a${b"), "reference-invalid", expect.stringContaining("$${")],
    ["cloud:\n  project: ${cluster}", "reference-invalid", expect.stringContaining("under a key of `clusters`")],
    [`vars: { l: [1] }\n${cluster("location: x${vars.l}")}`, "reference-invalid", "use it as a whole value"],
    [
      `vars: { a: "\${vars.b}", b: "\${vars.a}" }\n${cluster("location: ${vars.a}")}`,
      "reference-invalid",
      "give one of them a plain value",
    ],
    ["clusters:\n  c-${vars.nope}: { platform: toy }", "var-undefined", expect.any(String)],
    [
      "vars: { n: a }\nclusters:\n  a: { platform: toy }\n  ${vars.n}: { platform: toy }",
      "duplicate-key",
      expect.any(String),
    ],
  ])("refuses a bad reference, once (%#)", (body, code, hint) => {
    expect(problems(body)).toMatchObject([{ code, hint, line: expect.any(Number) }]);
  });

  test("refuses a --var that the file never mentions", () => {
    expect(problems(`vars: { size: 1 }\n${cluster()}`, { vars: { sise: "2" } })).toMatchObject([
      { code: "var-unused", hint: "did you mean size?" },
    ]);
  });

  test.each([
    "# protect: ${vars.protected}",
    "x-note: $${vars.protected}",
    "environments: { prod: { vars: { protected: true } }, dev: {} }",
  ])("does not take `%s` for a use of a --var", (line) => {
    const env = line.includes("dev") ? "dev" : undefined;
    const body = `vars: { protect: false }\n${line}\n${cluster("protect: ${vars.protect}")}`;
    expect(problems(body, { env, vars: { protected: "true" } })).toMatchObject([{ code: "var-unused" }]);
  });

  test("refuses an environment's variable that the file neither declares nor uses", () => {
    const body = `vars: { protect: false }\nenvironments:\n  prod:\n    vars: { protected: true }\n${cluster("protect: ${vars.protect}")}`;
    expect(problems(body, { env: "prod" })).toMatchObject([
      { code: "var-unused", line: 6, column: 13, hint: "did you mean protect?" },
    ]);
  });

  test("accepts an environment's variable that is declared, or used in a value, a key or another variable", () => {
    const vars = '{ declared: 1, a: 2, b: k, c: 3, d: "${vars.c}" }';
    const settings = 'labels: { x: "${vars.a}", "${ vars.b }": "v${vars.d}" }';
    const body = `vars: { declared: 0 }\nenvironments: { prod: { vars: ${vars} } }\n${cluster(settings)}`;
    expect(problems(body, { env: "prod" })).toEqual([]);
  });
});

describe("merging", () => {
  test("goes base pattern, base name, environment's pattern, environment's name, whatever the file's order", () => {
    const body = `
environments:
  dev:
    clusters:
      c1: { labels: { d: "4" } }
      c{1..2}: { labels: { c: "3", d: "3" } }
clusters:
  c1: { labels: { b: "2", c: "2", d: "2" } }
  c{1..3}: { platform: toy, labels: { a: "1", b: "1", c: "1", d: "1" } }`;
    const { c1, c2, c3 } = specs(body, { env: "dev" });
    expect([c1, c2, c3].map(({ labels }) => Object.values(labels).join(""))).toEqual(["1234", "1133", "1111"]);
  });

  test("merges maps, and replaces lists and scalars", () => {
    const base = cluster("zones: [x, y]", "nodePools: { p: { machineType: m, nodes: 1 }, q: { nodes: { max: 3 } } }");
    const over =
      "environments:\n  dev:\n    clusters:\n      a: { zones: [z], nodePools: { p: { nodes: { max: 2 } }, q: { nodes: 5 } } }";
    expect(specs(base + over, { env: "dev" }).a).toEqual({
      platform: "toy",
      protect: false,
      zones: ["z"],
      nodePools: { p: { machineType: "m", nodes: { min: 0, max: 2 } }, q: { nodes: 5 } },
    });
  });

  test("removes a key, a cluster or a section with null", () => {
    const body = `cloud: { project: p }\nclusters:\n  c{1..3}: { platform: toy, location: x }\n  c2: null\nenvironments:\n  dev: { cloud: null, clusters: { c3: { location: null } } }`;
    const { document } = fleetOf(head + body, { env: "dev" });
    expect(document.clusters).toEqual({ c1: { platform: "toy", location: "x" }, c3: { platform: "toy" } });
    expect(document).not.toHaveProperty("cloud");
  });

  test("refuses a null that removes nothing, since it is most likely a typo", () => {
    const body =
      "clusters:\n  c{1..3}: { platform: toy, nodePools: { spot: {} } }\n  c2: { nodePools: { sopt: null } }";
    expect(problems(body)).toMatchObject([{ code: "null-removes-nothing", line: 5, hint: "did you mean spot?" }]);
    expect(problems(cluster("labels:"))).toMatchObject([
      { code: "null-removes-nothing", message: "labels has no value" },
    ]);
  });

  test("never takes a key left without a value for a removal", () => {
    const blank = (under: string) =>
      `clusters:\n  c{1..2}: { platform: toy }\nenvironments:\n  dev:\n    clusters:\n${under}`;
    expect(problems(blank("      c1:\n"), { env: "dev" })).toMatchObject([{ message: "c1 has no value", line: 8 }]);
    expect(problems(blank("      # c1: {}\n"), { env: "dev" })).toMatchObject([
      { message: "clusters has no value", line: 7 },
    ]);
  });

  test("refuses two patterns of one layer that yield one name", () => {
    expect(problems("clusters:\n  c{1..3}: { platform: toy }\n  c{3..5}: { platform: toy }")).toMatchObject([
      { code: "pattern-overlap", message: "c{3..5} and c{1..3} both yield c3", line: 5 },
    ]);
  });
});

describe("the stored document", () => {
  const where = { file: "/x/keelyard.yaml", environment: undefined };

  test("reads back as the same fleet, with literals and references untouched", () => {
    const fleet = fleetOf(
      `${head}cloud: { project: p, password: { fromEnv: X } }\n${cluster("location: $${env}", "version: 1.30", "memory: 1G")}`,
    );
    const again = fleetFromDocument(JSON.parse(JSON.stringify(fleet.document)), toyFormat, where);
    expect(again.clusters.get("a")?.spec).toMatchObject({ location: "${env}", version: "1.30", memory: 2 ** 30 });
    expect(again.sections).toEqual({ cloud: { project: "p", password: { fromEnv: "X" } } });
  });

  test("is refused if a later version wrote it", () => {
    const document = { apiVersion: "keelyard/v1", name: "toys", novelty: 1 };
    expect(() => fleetFromDocument(document, toyFormat, where)).toThrow(
      "cannot read what the fleet was last applied from",
    );
  });
});
