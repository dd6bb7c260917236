import type { z } from "zod";
import type { Diagnostic } from "../diagnostics/diagnostic.ts";

/** What the platforms add to the file's format. */
export interface FleetFormat {
  /** Top-level keys besides `apiVersion`, `name`, `vars`, `environments` and `clusters`. */
  sections: z.ZodRawShape;
  /** The schema of a cluster, by its `platform`. */
  clusters: Record<string, z.ZodObject>;
}

export interface Cluster<Spec = unknown> {
  name: string;
  platform: string;
  protect: boolean;
  spec: Spec;
}

/** Plain JSON in the fleet file's own format, after interpolation, patterns and overlays, before defaults. */
export interface FleetDocument {
  name: string;
  clusters?: Record<string, Record<string, unknown>>;
  [section: string]: unknown;
}

/** One environment of a fleet file, resolved and validated. */
export interface Fleet {
  /** Absolute. */
  file: string;
  /** The folder that paths in the file are relative to. */
  dir: string;
  name: string;
  environment: string | undefined;
  /** Every environment that the file declares. */
  environments: readonly string[];
  document: FleetDocument;
  /** The parsed top-level keys; read them with `sectionsOf`. */
  sections: Readonly<Record<string, unknown>>;
  /** In natural order of name, whatever the file's order. */
  clusters: ReadonlyMap<string, Cluster>;
  /** The variables that `--var` gave. */
  givenVars: Readonly<Record<string, string>>;
  /** Gives each diagnostic the position of its `at`, and folds one mistake under a pattern into one report. */
  place(diagnostics: readonly Diagnostic[]): Diagnostic[];
}

/** The top-level keys that a platform declared, with their parsed types. */
export function sectionsOf<Shape extends z.ZodRawShape>(fleet: Fleet, _shape: Shape): z.output<z.ZodObject<Shape>> {
  return fleet.sections as z.output<z.ZodObject<Shape>>;
}

type ClusterSchema = z.ZodType & { shape: { platform: z.ZodLiteral<string> } };

/** The clusters of the platform whose schema this is, with their parsed type. */
export function clustersOf<Schema extends ClusterSchema>(fleet: Fleet, schema: Schema): Cluster<z.output<Schema>>[] {
  const platform = schema.shape.platform.value;
  return [...fleet.clusters.values()].filter(
    (cluster): cluster is Cluster<z.output<Schema>> => cluster.platform === platform,
  );
}
