// npm run bench [-- PART...]. docs/benchmarks.md has the method. It reads /proc, so it needs Linux.

import { tableHead } from "./measure.ts";
import { fleet, offline, type Part, scale } from "./parts.ts";
import { openBench } from "./setup.ts";

const parts: Record<string, Part> = { offline, fleet, scale };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts);
const unknown = chosen.find((name) => !Object.hasOwn(parts, name));
if (unknown) {
  console.error(`There is no part named ${unknown}. The parts are ${Object.keys(parts).join(", ")}.`);
  process.exit(1);
}

const bench = await openBench(Number(process.env.KEELYARD_SANDBOX_LATENCY ?? 60));
try {
  console.log(tableHead);
  for (const name of chosen) await parts[name]?.(bench);
} finally {
  await bench.close();
}
