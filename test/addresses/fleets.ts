import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";
import type { Choices } from "../../src/addresses/choices.ts";
import { fleetFormat } from "../../src/fleet/format.ts";
import { gkeDemands } from "../../src/platforms/gcp/gke/checks/demands.ts";
import { checkGke } from "../../src/platforms/gcp/gke/checks/index.ts";
import { layoutNetworks } from "../../src/platforms/gcp/network/layout.ts";
import type { LiveNetworks } from "../../src/platforms/gcp/network/live.ts";
import { resolveFleet } from "../../src/spec/resolve.ts";
import { parseSource } from "../../src/spec/source.ts";
import type { Json } from "../support/sandbox.ts";

export const project = "example-project";
export const mark = { fleet: "demo", environment: "default", id: "0123456789ab" };

export const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
export const fixtureDocument = (name: string): Json => parse(readFileSync(fixture(name), "utf8"));

/** A zonal cluster of one pool. */
export function gke(nodesPerZone: Json = 1, rest: Json = {}, pool: Json = {}): Json {
  return { platform: "gke", location: "us-central1-a", nodePools: { default: { nodesPerZone, ...pool } }, ...rest };
}

export function documentOf(networks: Json, clusters: Json = {}): Json {
  return { apiVersion: "keelyard/v1", name: "demo", gcp: { project, region: "us-central1" }, networks, clusters };
}

/** Clusters on the one subnet `main/sub`. */
export function onSubnet(subnet: Json, clusters: Json, network: Json = {}): Json {
  const placed = Object.entries<Json>(clusters).map(([name, spec]) => [name, { subnet: "sub", ...spec }]);
  return documentOf({ main: { subnets: { sub: subnet }, ...network } }, Object.fromEntries(placed));
}

/** Clusters that each get a subnet in `main`. */
export function inNetwork(clusters: Json, network: Json = {}): Json {
  const placed = Object.entries<Json>(clusters).map(([name, spec]) => [name, { network: "main", ...spec }]);
  return documentOf({ main: network }, Object.fromEntries(placed));
}

export function fleetOf(document: Json, env?: string) {
  const source = parseSource("/fleet/keelyard.yaml", JSON.stringify(document));
  const { fleet, diagnostics } = resolveFleet(source, fleetFormat, { env });
  if (!fleet) throw new Error(diagnostics.map(({ message }) => message).join("\n"));
  return fleet;
}

/** The layout, with GKE's own checks among its diagnostics. */
export function layOut(document: Json, chosen: Choices = {}, live?: LiveNetworks) {
  const fleet = fleetOf(document);
  const layout = layoutNetworks(fleet, gkeDemands(fleet), chosen, live);
  const diagnostics = fleet.place([...checkGke(fleet, new Date("2026-11-01")), ...layout.diagnostics]);
  const range = (role: string, cluster?: string) =>
    layout.ranges.find((one) => one.role === role && (!cluster || one.clusters.includes(cluster)));
  return {
    ...layout,
    fleet,
    diagnostics,
    codes: diagnostics.map(({ code }) => code),
    errors: diagnostics.filter(({ severity }) => severity === "error"),
    range,
    /** Capacity, needed and peak. */
    figures: (role: string, cluster?: string) => {
      const { capacity, needed, peak } = range(role, cluster) ?? {};
      return [capacity, needed, peak];
    },
  };
}

/** Sets a key by the path that a diagnostic shows, such as `networks.main.pools.nodes[0]`. */
export function setAt(document: Json, path: string, value: unknown): Json {
  const edited = structuredClone(document);
  const steps = path.match(/[\w-]+/g) ?? [];
  const last = steps.pop() ?? "";
  let parent = edited;
  for (const step of steps) {
    parent[step] ??= {};
    parent = parent[step];
  }
  parent[last] = value;
  return edited;
}

/** Does what one of a hint's ways out says, as a reader would. Undefined if it names no edit of one key. */
export function follow(document: Json, { path = "", hint = "" }: { path?: string; hint?: string }, way = 0): Json {
  const advice = hint.split("; or ")[way] ?? "";
  const [, range] = /^use ([\d./]+)/.exec(advice) ?? [];
  const [, key, value] = /^set (\S+) to (\[.*\]|[\d./]+)/.exec(advice) ?? [];
  if (range) return setAt(document, path, range);
  return key && value ? setAt(document, key, parse(value)) : undefined;
}

/** First and last address, worked out apart from the code under test. */
export function bounds(cidr: string): [number, number] {
  const [a = 0, b = 0, c = 0, d = 0, prefix = 0] = cidr.split(/[./]/).map(Number);
  const first = ((a * 256 + b) * 256 + c) * 256 + d;
  return [first, first + 2 ** (32 - prefix) - 1];
}

export function overlapping(cidrs: string[]): string[] {
  const sorted = cidrs.toSorted((one, other) => bounds(one)[0] - bounds(other)[0]);
  return sorted.filter((cidr, index) => index > 0 && bounds(cidr)[0] <= bounds(sorted[index - 1] ?? "")[1]);
}
