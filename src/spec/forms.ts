import type { z } from "zod";
import { isMap } from "../base/json.ts";
import type { Path } from "../diagnostics/diagnostic.ts";

export type Schema = z.core.$ZodType;

/** The kinds of value that a schema accepts, once its wrappers, transforms and unions are unwrapped. */
export interface Forms {
  /** Anything at all, with the types that YAML gives it. */
  any: boolean;
  string: boolean;
  number: boolean;
  boolean: boolean;
  /** The values of its enums and literals. */
  choices: unknown[];
  objects: z.core.$ZodObjectDef[];
  records: z.core.$ZodRecordDef[];
  lists: (z.core.$ZodArrayDef | z.core.$ZodTupleDef)[];
  secret: boolean;
}

function collect(schema: Schema, forms: Forms): void {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if ("innerType" in def) collect(def.innerType, forms);
  else if (def.type === "pipe") collect(def.in._zod.def.type === "transform" ? def.out : def.in, forms);
  else if (def.type === "lazy") collect((schema as z.core.$ZodLazy)._zod.innerType, forms);
  else if (def.type === "union") for (const option of def.options) collect(option, forms);
  else if (def.type === "string" || def.type === "template_literal") forms.string = true;
  else if (def.type === "number" || def.type === "boolean") forms[def.type] = true;
  else if (def.type === "enum") forms.choices.push(...Object.values(def.entries));
  else if (def.type === "literal") forms.choices.push(...def.values);
  else if (def.type === "object") forms.objects.push(def);
  else if (def.type === "record") forms.records.push(def);
  else if (def.type === "array" || def.type === "tuple") forms.lists.push(def);
  else if (def.type !== "never" && def.type !== "undefined" && def.type !== "null") forms.any = true;
}

const known = new WeakMap<Schema, Forms>();

function blank(any: boolean): Forms {
  return {
    any,
    string: false,
    number: false,
    boolean: false,
    secret: false,
    choices: [],
    objects: [],
    records: [],
    lists: [],
  };
}

const anything = blank(true);

export function formsOf(schema: Schema | undefined): Forms {
  if (!schema) return anything;
  let forms = known.get(schema);
  if (!forms) {
    forms = blank(false);
    collect(schema, forms);
    forms.secret = !forms.string && forms.objects.some(({ shape }) => "fromEnv" in shape);
    known.set(schema, forms);
  }
  return forms;
}

export function keysOf(forms: Forms): string[] {
  return [...new Set(forms.objects.flatMap(({ shape }) => Object.keys(shape)))];
}

/** The choice that this text names, in any letter case. */
export function choiceFor(forms: Forms, text: string): unknown {
  const { choices } = forms;
  return choices.includes(text) ? text : choices.find((choice) => String(choice).toLowerCase() === text.toLowerCase());
}

export function fieldOf(object: z.core.$ZodObjectDef | undefined, key: string): Schema | undefined {
  return object && Object.hasOwn(object.shape, key) ? object.shape[key] : undefined;
}

/** Of a union's maps, the one that these keys and their scalar values fit best. */
export function likeliestObject(
  forms: Forms,
  written: () => [key: string, text: string][],
): z.core.$ZodObjectDef | undefined {
  if (forms.objects.length < 2) return forms.objects[0];
  const pairs = written();
  const scores = forms.objects.map((object) =>
    pairs.reduce((score, [key, text]) => {
      const field = fieldOf(object, key);
      return score + (field ? 1 : 0) + (choiceFor(formsOf(field), text) === undefined ? 0 : 100);
    }, 0),
  );
  return forms.objects[scores.indexOf(Math.max(...scores))];
}

export function childSchema(
  forms: Forms,
  object: z.core.$ZodObjectDef | undefined,
  step: string | number,
): Schema | undefined {
  if (typeof step === "string") return fieldOf(object, step) ?? forms.records[0]?.valueType ?? object?.catchall;
  const [list] = forms.lists;
  return list?.type === "tuple" ? (list.items[step] ?? list.rest ?? undefined) : list?.element;
}

/** A value, and the schema that it must match. */
export interface Field {
  schema: Schema | undefined;
  value: unknown;
}

export function objectOf({ schema, value }: Field): z.core.$ZodObjectDef | undefined {
  return likeliestObject(formsOf(schema), () =>
    Object.entries(isMap(value) ? value : {}).map(([key, child]) => [
      key,
      typeof child === "object" ? "" : String(child),
    ]),
  );
}

export function fieldAt(root: Field, path: Path): Field {
  return path.reduce<Field>((field, step) => {
    const { value } = field;
    const present = typeof value === "object" && value !== null && Object.hasOwn(value, step);
    return {
      schema: childSchema(formsOf(field.schema), objectOf(field), step),
      value: present ? Reflect.get(value, step) : undefined,
    };
  }, root);
}
