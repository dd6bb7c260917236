import { isAlias, isMap, isScalar, type ParsedNode, type YAMLMap } from "yaml";
import { figure } from "../base/numbers.ts";
import { limits } from "./limits.ts";
import { parseDocument, withBraces } from "./syntax.ts";
import type { SourceText } from "./text.ts";
import { type Entry, extentOf, type Mapping, type Node, type Report, type Scalar, type Span } from "./tree.ts";

function scalarOf(value: unknown, text: string, span: Span): Scalar {
  // Numbers that JSON cannot carry exactly stay text.
  const exact = typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return { kind: "scalar", span, text, value: exact || value === null || typeof value === "boolean" ? value : text };
}

/** Reads YAML or JSON into a tree, with aliases and merge keys resolved. The tree is sound only if nothing was reported. */
export function parseTree(text: SourceText, report: Report): Node | undefined {
  const anchors = new Map<string, Node>();
  let mergedEntries = 0;
  let tooLarge = false;

  function refuseAsTooLarge(message: string, span: Span): void {
    if (!tooLarge) report("limit-exceeded", message, span, "look for aliases that repeat other aliases");
    tooLarge = true;
  }

  function mergeInto(entries: Map<string, Entry>, merged: Node, key: Span): void {
    for (const map of merged.kind === "list" ? merged.items : [merged]) {
      if (map.kind !== "map") {
        report("yaml-syntax", "<< merges a map or a list of maps", key, "write it as `<<: *name`");
        return;
      }
      mergedEntries += map.entries.size;
      if (mergedEntries > limits.values)
        refuseAsTooLarge(`merge keys copy more than ${figure(limits.values)} values`, key);
      if (tooLarge) return;
      for (const [name, entry] of map.entries) if (!entries.has(name)) entries.set(name, entry);
    }
  }

  function mapOf(map: YAMLMap.Parsed, span: Span): Mapping {
    const entries = new Map<string, Entry>();
    const merges: Entry[] = [];
    for (const pair of map.items) {
      const key = convert(pair.key, span);
      const value = convert(pair.value, key.span);
      const earlier = key.kind === "scalar" ? entries.get(key.text) : undefined;
      if (key.kind !== "scalar") {
        report("yaml-syntax", "a key must be text", key.span, "put it in quotes if it starts with { or [");
      } else if (key.text.startsWith("\u00A0")) {
        report("yaml-syntax", "this line is indented with no-break spaces", key.span, "indent with ordinary spaces");
      } else if (key.text === "<<") {
        merges.push({ key: key.span, value });
      } else if (key.text === "__proto__") {
        report("invalid-name", "__proto__ cannot be a key", key.span, "choose another name");
      } else if (earlier) {
        const message = `${key.text} is already set on line ${text.positionOf(earlier.key).line}`;
        report("duplicate-key", message, key.span, "join the two entries, or rename one");
      } else {
        entries.set(key.text, { key: key.span, value });
      }
    }
    for (const { key, value } of merges) mergeInto(entries, value, key);
    return { kind: "map", span, entries };
  }

  function convert(parsed: ParsedNode | null, near: Span): Node {
    if (!parsed) return scalarOf(null, "", { start: near.end, end: near.end });
    const span = { start: parsed.range[0], end: parsed.range[1] };
    if (isAlias(parsed)) {
      const target = anchors.get(parsed.source);
      const hint = "an anchor (&name) must be complete before it is used; text that starts with * needs quotes";
      if (!target) report("yaml-syntax", "this alias has no anchor before it", span, hint);
      return target ?? { kind: "map", span, entries: new Map() };
    }
    let node: Node;
    if (isScalar(parsed)) {
      node = scalarOf(parsed.value, withBraces(parsed.source), span);
      if (node.text.includes("\0")) report("invalid-value", "text cannot hold a NUL character", span, "delete it");
    } else {
      node = isMap(parsed)
        ? mapOf(parsed, span)
        : { kind: "list", span, items: parsed.items.map((item) => convert(item, span)) };
      const { values, depth } = extentOf(node);
      if (values > limits.values) refuseAsTooLarge(`aliases expand to more than ${figure(limits.values)} values`, span);
      if (depth > limits.nesting) refuseAsTooLarge(`values are nested more than ${limits.nesting} deep`, span);
    }
    if (parsed.anchor) anchors.set(parsed.anchor, node);
    return node;
  }

  const document = parseDocument(text.content, report);
  return document && convert(document.contents, { start: 0, end: 0 });
}
