import type { z } from "zod";
import { isMap } from "../base/json.ts";
import type { Path } from "../diagnostics/diagnostic.ts";
import { looksLikeSecret } from "../diagnostics/secret-shapes.ts";
import type { Forms } from "./forms.ts";
import { listNames } from "./names.ts";
import { mayHoldSecret } from "./text.ts";

/** `clusters.web.zones[0]`, with quotes around a key that holds a dot or a space. */
export function pathText(path: Path): string {
  return path
    .map((step, index) => {
      if (typeof step === "number") return `[${step}]`;
      if (looksLikeSecret(step)) return "[secret]";
      return /^[\w-]+$/.test(step) ? `${index === 0 ? "" : "."}${step}` : `[${JSON.stringify(step)}]`;
    })
    .join("");
}

/** What a field takes, as in "a number or a map". */
export function formsText(forms: Forms): string {
  const kinds = [
    ...new Set(forms.choices.map(String)),
    ...(forms.boolean ? ["true", "false"] : []),
    ...(forms.number ? ["a number"] : []),
    ...(forms.string ? ["text"] : []),
    ...(forms.lists.length > 0 ? ["a list"] : []),
    ...(forms.objects.length + forms.records.length > 0 ? ["a map"] : []),
  ];
  return listNames(kinds, 30, "or") || "left out";
}

/** What was written instead. Only a short word is repeated, since other text may be a misplaced secret. */
function valueText(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (isMap(value)) return "a map";
  if (typeof value !== "string") return String(value);
  return value.length <= 32 && !mayHoldSecret(value) ? JSON.stringify(value) : "this text";
}

function boundText(issue: z.core.$ZodIssueTooBig | z.core.$ZodIssueTooSmall, value: unknown): string {
  const [limit, within, beyond] =
    issue.code === "too_big" ? [issue.maximum, "at most", "less than"] : [issue.minimum, "at least", "more than"];
  const bound = `${issue.exact ? "exactly" : issue.inclusive === false ? beyond : within} ${limit}`;
  if (typeof value !== "string" && !Array.isArray(value)) return `must be ${bound}, not ${valueText(value)}`;
  if (issue.origin !== "string" && issue.origin !== "array") return `must be ${bound}`;
  if (value.length === 0) return "must not be empty";
  const unit = issue.origin === "string" ? "character" : "item";
  return `must have ${bound} ${unit}${limit === 1 ? "" : "s"}, and has ${value.length}`;
}

const formats: Record<string, string> = {
  email: "an email address",
  url: "a URL, such as https://example.com",
  ipv4: "an IPv4 address, such as 192.0.2.10",
  ipv6: "an IPv6 address",
  cidrv4: "a range, such as 10.0.0.0/24",
  hostname: "a host name",
  datetime: "a date and time, such as 2030-01-31T03:00:00Z",
  date: "a date, such as 2030-01-31",
  time: "a time of day, such as 03:00",
};

function formatText(issue: z.core.$ZodIssueInvalidStringFormat): string {
  if ("prefix" in issue) return `must start with ${issue.prefix}`;
  if ("suffix" in issue) return `must end with ${issue.suffix}`;
  if ("includes" in issue) return `must hold ${issue.includes}`;
  return issue.format === "regex"
    ? `must match ${issue.pattern}`
    : `must be ${formats[issue.format] ?? `a valid ${issue.format}`}`;
}

/** The rule that an issue says was broken, to follow the field's name. */
export function ruleText(issue: z.core.$ZodIssue, forms: Forms, value: unknown): string {
  switch (issue.code) {
    case "too_big":
    case "too_small":
      return boundText(issue, value);
    case "invalid_format":
      return formatText(issue);
    case "not_multiple_of":
      return `must be a multiple of ${issue.divisor}`;
    case "custom":
      return "is not valid";
    default:
      if (issue.code === "invalid_type" && issue.expected === "int") return `must be a whole number, not ${value}`;
      return `must be ${formsText(forms)}, not ${valueText(value)}`;
  }
}

/** Joins a field's name to a rule, or to a schema's own message. */
export function sentence(subject: string, rule: string): string {
  if (subject === "") return rule;
  return /^(must|is|are|has|have|needs?|may|can|cannot|takes|should|holds|does)\b/.test(rule)
    ? `${subject} ${rule}`
    : `${subject}: ${rule}`;
}
