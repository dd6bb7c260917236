import type { AddressPlan, RangeReport } from "../../addresses/report.ts";
import { groupBy, groupsByKey } from "../../base/collections.ts";
import { counted, figure } from "../../base/numbers.ts";
import type { Diagnostic } from "../../diagnostics/diagnostic.ts";
import { compareNames } from "../../spec/names.ts";
import { brief } from "../layout.ts";
import { filterScript, styles } from "./assets.ts";
import { drawMap } from "./map.ts";
import { html, type Markup } from "./markup.ts";
import { headroomSentence, roleNames, roleOf, troubleOf } from "./wording.ts";

interface About {
  fleet: string;
  environment?: string;
  diagnostics: readonly Diagnostic[];
}

type Row = [number, RangeReport];

const mostProblems = 20;

function drawUse(range: RangeReport): Markup | undefined {
  const { capacity, needed = 0, peak = 0, role } = range;
  if (capacity === undefined) return undefined;
  const percent = (nodes: number): number =>
    nodes > capacity ? 100 : Math.ceil((1000 * nodes) / (capacity || 1)) / 10;
  const trouble = troubleOf(range);
  const tone = trouble && (needed > capacity ? "error" : "warning");
  const label = `${figure(needed)} of ${counted(capacity, "node")}, and ${figure(peak)} at peak`;
  return html`<div class="${tone}"><div class="bar ${role}" role="img" aria-label="${label}" title="${label}"><i style="width:${percent(needed)}%"></i><i style="width:${(percent(peak) - percent(needed)).toFixed(1)}%"></i></div>${trouble && html`<b>${trouble}</b>`}</div>`;
}

function drawRow([row, range]: Row, index: number): Markup {
  const { subnet, region, role, cidr, origin, clusters, others, capacity, needed, peak } = range;
  const figures = [capacity, needed, peak].map(
    (amount) => html`<td class="figure">${amount !== undefined && figure(amount)}`,
  );
  const heading = index === 0 ? html`<th>${subnet} <small>${region}</small>` : html`<td>`;
  return html`<tr id="r${row}" data-clusters="${clusters.join(" ")}">${heading}<td class="key"><i class="${role}"></i>${roleOf(range)}<td><code>${cidr}</code><td><small>${origin}</small>${figures}<td>${drawUse(range)}<td>${brief(clusters)}${others && html` <small>and, outside the fleet, ${brief(others)}</small>`}
`;
}

function drawNetwork(plan: AddressPlan, name: string, rows: readonly Row[]): Markup {
  const network = plan.networks.find((one) => one.name === name) ?? { pools: [], reserved: [] };
  const headroom = plan.headroom.filter((one) => one.network === name);
  const subnets = groupBy(rows, ([, range]) => range.subnet);
  return html`<section>
<h2>Network ${name}</h2>
${headroom.length > 0 && html`<ul>${headroom.map((one) => html`<li>${headroomSentence(one)}`)}</ul>`}
${network.reserved.length > 0 && html`<details><summary>${counted(network.reserved.length, "reserved block")}</summary><ul>${network.reserved.map((block) => html`<li><code>${block.cidr}</code> ${block.name}`)}</ul></details>`}
${drawMap(network, rows)}
<div class="ranges"><table>
<thead><tr><th>Subnet<th>Role<th>Range<th>Origin<th class="figure">Capacity<th class="figure">Needed<th class="figure">Peak<th>Use<th>Clusters</thead>
${subnets.map((own) => html`<tbody>${own.map(drawRow)}</tbody>`)}
</table></div>
</section>`;
}

function drawProblems(diagnostics: readonly Diagnostic[]): Markup {
  const sorted = diagnostics.toSorted((one, other) => one.severity.localeCompare(other.severity));
  const shown = sorted
    .slice(0, mostProblems)
    .map(
      ({ severity, message, hint }) =>
        html`<div class="problem ${severity}"><p><b>${severity}</b> ${message}</p>${hint && html`<p><small>${hint}</small></p>`}</div>`,
    );
  const rest = sorted.length - shown.length;
  return html`${shown}${rest > 0 && html`<p><code>keelyard validate</code> lists ${figure(rest)} more.</p>`}`;
}

/** The address plan as one page that loads nothing. The same plan always gives the same bytes. */
export function addressPage(plan: AddressPlan, { fleet, environment, diagnostics }: About): string {
  const title = `Address plan of ${fleet}${environment === undefined ? "" : `, ${environment}`}`;
  const networks = groupsByKey([...plan.ranges.entries()], ([, range]) => range.network);
  const clusters = [...new Set(plan.ranges.flatMap((range) => range.clusters))].sort(compareNames);
  const roles = new Set<string>(plan.ranges.map(({ role }) => role));
  const keys = [
    ...Object.entries(roleNames).filter(([role]) => roles.has(role)),
    ["reserved", "reserved"],
    ["free", "free"],
  ];
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>${title}</title>
${styles}
<h1>${title}</h1>
<p class="about">${counted(clusters.length, "cluster")} and ${counted(plan.ranges.length, "range")} in ${counted(networks.size, "network")}</p>
<div class="tools">
<input type="search" list="clusters" placeholder="Filter by cluster" aria-label="Filter by cluster"><output></output>
<datalist id="clusters">${clusters.map((name) => html`<option value="${name}">`)}</datalist>
${keys.map(([kind, name]) => html`<span class="key"><i class="${kind}"></i>${name}</span>`)}
</div>
${drawProblems(diagnostics)}
${[...networks].map(([name, rows]) => drawNetwork(plan, name, rows))}
<footer>The figures count nodes. Needed has every pool at its maximum, and peak every pool upgrading too. Maps are to scale,
but no block is drawn narrower than two pixels. Written by <code>keelyard addresses --html</code>.</footer>
${filterScript}
</html>
`.text;
}
