import { z } from "zod";
import { isMap } from "../base/json.ts";
import type { Code } from "../diagnostics/codes.ts";
import type { Path } from "../diagnostics/diagnostic.ts";
import { looksLikeSecret } from "../diagnostics/secret-shapes.ts";
import { type Field, type Forms, fieldAt, fieldOf, formsOf, keysOf, objectOf } from "./forms.ts";
import { listNames, suggest } from "./names.ts";
import { formsText, pathText, ruleText, sentence } from "./wording.ts";

type Issue = z.core.$ZodIssue;

/** A value that breaks its schema. */
export interface Problem {
  code: Code;
  message: string;
  hint?: string;
  at: Path;
  /** The key is at fault, not its value. */
  key?: boolean;
  /** The value may be a secret, so its lines are not to be shown. */
  secret?: boolean;
}

/** Replaces zod's default messages, so that they can be told apart from those that a schema sets. */
const stock = "\0";

const secretForms = "{ fromEnv: NAME } or { fromFile: PATH }";

function isMismatch(issue: Issue): boolean {
  if (issue.path.length > 0) return false;
  if (issue.code === "invalid_union") return issue.errors.every((branch) => branch.some(isMismatch));
  return issue.code === "invalid_value" || (issue.code === "invalid_type" && issue.expected !== "int");
}

function misfit(branch: readonly Issue[]): number {
  return branch.reduce((sum, issue) => {
    if (issue.code === "unrecognized_keys") return sum + 10 * issue.keys.length;
    return sum + (issue.code === "invalid_value" && issue.values.length === 1 ? 100 : 1);
  }, 0);
}

/** Replaces a failed union with the issues of the branch that was meant, if the value is of any branch's kind. */
function flatten(issues: readonly Issue[], base: Path): { issue: Issue; at: Path }[] {
  return issues.flatMap((issue) => {
    const at = [...base, ...(issue.path as Path)];
    const branches = issue.code === "invalid_union" ? issue.errors.filter((branch) => !branch.some(isMismatch)) : [];
    const [meant] = branches.sort((a, b) => misfit(a) - misfit(b));
    return meant ? flatten(meant, at) : [{ issue, at }];
  });
}

/** Where a key belongs that was indented a level too deep or too shallow. */
function homeOf(root: Field, at: Path, key: string): string | undefined {
  for (const up of [1, 2]) {
    const outer = at.length >= up && fieldOf(objectOf(fieldAt(root, at.slice(0, -up))), key);
    if (outer) return `it belongs further out, beside ${at.at(-up)}: check its indentation`;
  }
  for (const [name, schema] of Object.entries(objectOf(fieldAt(root, at))?.shape ?? {})) {
    const forms = formsOf(schema);
    if (keysOf(forms).includes(key)) return `it belongs under ${name}`;
    if (forms.records.some(({ valueType }) => keysOf(formsOf(valueType)).includes(key)))
      return `it belongs under ${name}.NAME`;
  }
  return undefined;
}

/** Whether this is a map in which a secret belongs, such as a token's or a login's. */
function takesSecret({ objects, records }: Forms): boolean {
  const children = [...objects.flatMap(({ shape }) => Object.values(shape)), ...records.map((one) => one.valueType)];
  return children.some((child) => formsOf(child).secret);
}

function unknownKey(root: Field, at: Path, key: string): Problem & { meant: string | undefined } {
  const field = fieldAt(root, at);
  const object = objectOf(field);
  const keys = Object.keys(object?.shape ?? {});
  const elsewhere = keysOf(formsOf(field.schema)).includes(key)
    ? `it does not go with the other keys here, which allow ${listNames(keys, 30)}`
    : homeOf(root, at, key);
  const meant = elsewhere ? undefined : suggest(key, keys);
  const known = keys.length > 0 ? `the keys here are ${listNames(keys, 40)}` : "this map takes no keys";
  const mayBeSecret = !elsewhere && !meant && takesSecret(formsOf(field.schema));
  if (looksLikeSecret(key)) {
    const message = `${pathText(at) || "the file"} has an unknown key, which is not shown as it may be a secret`;
    return { code: "unknown-key", message, hint: known, at, secret: true, meant };
  }
  return {
    code: "unknown-key",
    message: `unknown key ${pathText([key])}${at.length > 0 ? ` in ${pathText(at)}` : ""}`,
    hint: elsewhere ?? (meant ? `did you mean ${meant}?` : /^\w+:\S/.test(key) ? "put a space after the colon" : known),
    at: [...at, key],
    key: true,
    secret: mayBeSecret || formsOf(fieldOf(object, meant ?? "")).secret,
    meant,
  };
}

function missingKey({ schema }: Field, at: Path): Problem {
  const forms = formsOf(schema);
  const takes = forms.secret ? secretForms : formsText(forms);
  const description = schema && z.globalRegistry.get(schema)?.description;
  const about = description?.replace(/^[A-Z](?=[a-z ])/, (first) => first.toLowerCase()).replace(/\.$/, "");
  const hint = about && forms.choices.length === 0 && !forms.secret ? `add it: ${about}` : `add it, as ${takes}`;
  return { code: "missing-key", message: `${pathText(at)} is required`, hint, at };
}

/** Anything amiss at or inside a secret's reference may be the secret itself. */
function secretProblem(root: Field, at: Path): Problem | undefined {
  const depth = at.findIndex((_, index) => formsOf(fieldAt(root, at.slice(0, index + 1)).schema).secret);
  if (depth === -1) return undefined;
  const place = at.slice(0, depth + 1);
  const { value } = fieldAt(root, place);
  if (value === undefined) return undefined;
  const subject = pathText(place);
  if (isMap(value))
    return { code: "invalid-value", message: `${subject} must be either ${secretForms}`, at: place, secret: true };
  const hint = `use ${secretForms}, and change the secret if this file was ever shared`;
  return {
    code: "inline-secret",
    message: `${subject} is a secret, and cannot be written in the file`,
    hint,
    at: place,
    secret: true,
  };
}

function invalidValue(issue: Issue, field: Field, at: Path): Problem {
  const forms = formsOf(field.schema);
  const { value } = field;
  const secret = takesSecret(forms) && !isMap(value);
  let rule = issue.message;
  if (rule === stock) rule = secret ? `must be ${formsText(forms)}` : ruleText(issue, forms, value);
  if (typeof value === "string" && looksLikeSecret(value)) rule = rule.replaceAll(value, "[secret]");
  const meant = typeof value === "string" ? suggest(value, forms.choices.map(String)) : undefined;
  let hint = meant && meant !== value ? `did you mean ${meant}?` : undefined;
  if (issue.code === "invalid_type" || issue.code === "invalid_union") {
    if (forms.lists.length > 0 && typeof value !== "object") hint ??= "put it in square brackets";
    else if (forms.objects.length > 0 && !isMap(value)) hint ??= `its keys are ${listNames(keysOf(forms), 12)}`;
  }
  return { code: "invalid-value", message: sentence(pathText(at), rule), hint, at, secret };
}

function invalidKey(issue: z.core.$ZodIssueInvalidKey, root: Field, at: Path): Problem {
  const name = String(at.at(-1));
  const forms = formsOf(formsOf(fieldAt(root, at.slice(0, -1)).schema).records[0]?.keyType);
  const rules = issue.issues.map((inner) => (inner.message === stock ? ruleText(inner, forms, name) : inner.message));
  const map = at.length > 1 ? ` in ${pathText(at.slice(0, -1))}` : "";
  const subject = looksLikeSecret(name) ? `a name${map}` : `the name "${name}"${map}`;
  return { code: "invalid-name", message: sentence(subject, [...new Set(rules)].join("; it ")), at, key: true };
}

/** Parses a value, and says what is wrong with it in a person's words. Paths start at the value. */
export function check<Output>(schema: z.ZodType<Output>, value: unknown): { parsed?: Output; problems: Problem[] } {
  const result = schema.safeParse(value, { error: () => stock });
  if (result.success) return { parsed: result.data, problems: [] };
  const root = { schema, value };
  const misspelt = new Set<string>();
  const problems = flatten(result.error.issues, []).flatMap(({ issue, at }): Problem[] => {
    const secret = issue.code === "custom" ? undefined : secretProblem(root, at);
    if (secret) return [secret];
    if (issue.code === "invalid_key") return [invalidKey(issue, root, at)];
    if (issue.code === "unrecognized_keys") {
      return issue.keys.map((key) => {
        const { meant, ...problem } = unknownKey(root, at, key);
        if (meant) misspelt.add(pathText([...at, meant]));
        return problem;
      });
    }
    const field = fieldAt(root, at);
    return [
      field.value === undefined && issue.code !== "custom" ? missingKey(field, at) : invalidValue(issue, field, at),
    ];
  });
  return { problems: problems.filter(({ code, at }) => code !== "missing-key" || !misspelt.has(pathText(at))) };
}
