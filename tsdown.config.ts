import { readdirSync, readFileSync } from "node:fs";
import { defineConfig, type TsdownPlugin } from "tsdown";

const stringWidth = ["string-width", "ansi-regex", "emoji-regex", "get-east-asian-width", "strip-ansi"];

/** What every command needs: loading their 200 files one by one takes longer than `validate` itself. */
const inlined = ["commander", "fastest-levenshtein", "picomatch", "yaml", "zod", ...stringWidth];

const notices: TsdownPlugin = {
  name: "notices",
  generateBundle() {
    const texts = inlined.map((name) => {
      const licence = readdirSync(`node_modules/${name}`).find((file) => /^licen[cs]e/i.test(file));
      return `${name}\n\n${readFileSync(`node_modules/${name}/${licence}`, "utf8")}`;
    });
    this.emitFile({ type: "asset", fileName: "cli/THIRD-PARTY-NOTICES.txt", source: texts.join("\n\n") });
  },
};

/** Each group takes its imports along, so that `validate` loads a few files and not fifty. */
const startup = [
  { name: "program", test: /src[\\/]cli[\\/](program|report|terminal)\.ts$/, priority: 1 },
  { name: "offline", test: /src[\\/]fleet[\\/]operations[\\/](validate|load)\.ts$/ },
];

const shared = { platform: "node", target: "node20", fixedExtension: false, checks: { pluginTimings: false } } as const;

export default defineConfig([
  { ...shared, name: "library", entry: { index: "src/index.ts" }, dts: true },
  {
    ...shared,
    name: "cli",
    entry: { cli: "src/cli/main.ts" },
    dts: false,
    deps: { alwaysBundle: inlined, onlyBundle: inlined },
    minify: true,
    outputOptions: { chunkFileNames: "cli/[name].[hash].js", codeSplitting: { groups: startup } },
    plugins: [notices],
  },
]);
