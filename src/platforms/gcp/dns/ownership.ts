import type { Mark } from "../../../engine/run.ts";

/** A record set of the Cloud DNS API. A deletion must repeat it whole, so other fields are carried along. */
export interface RecordSet {
  /** With its final dot. */
  name: string;
  type: string;
  rrdatas?: string[];
}

/** With external-dns's default prefix, the TXT record for a zone's apex would lie outside the zone. */
export const txtPrefix = "_owner-%{record_type}.";
export const txtWildcard = "_wildcard";

/** What a cluster's external-dns signs its records with. Changing this function orphans them. */
export function ownerId(mark: Mark, cluster: string): string {
  return `keelyard-${mark.id}-${cluster}`;
}

/** The owner that a TXT record names, if external-dns wrote all its values for that one owner. */
function ownerIn({ type, rrdatas = [] }: RecordSet): string | undefined {
  if (type !== "TXT") return undefined;
  const owners = rrdatas.map((data) => {
    // A long text is stored as several quoted strings.
    const labels = data.replace(/"\s+"|"/g, "").split(",");
    const owner = labels.find((label) => label.startsWith("external-dns/owner="))?.split("=")[1];
    return labels.includes("heritage=external-dns") ? owner : undefined;
  });
  return new Set(owners).size === 1 ? owners[0] : undefined;
}

/** Where the TXT record with a record's owner may be: under our prefix, or in one of external-dns's two formats. */
function ownerRecordNames({ name, type }: RecordSet): string[] {
  const kind = type.toLowerCase();
  const isTyped = /^(a|aaaa|cname|ns|mx|ptr|srv|naptr)-/.test(name);
  return [
    txtPrefix.replace("%{record_type}", kind) + name.replace(/^\*/, txtWildcard),
    `${kind}-${name}`,
    ...(type === "A" && !isTyped ? [name] : []),
  ];
}

/** The owner id of each record that external-dns made, its TXT records included. */
export function ownersOf(records: readonly RecordSet[]): Map<RecordSet, string> {
  const ownersByName = new Map(records.flatMap((record) => (ownerIn(record) ? [[record.name, ownerIn(record)]] : [])));
  return new Map(
    records.flatMap((record): [RecordSet, string][] => {
      const found = ownerRecordNames(record).map((name) => ownersByName.get(name));
      const owner = record.type === "TXT" ? ownerIn(record) : found.find(Boolean);
      return owner ? [[record, owner]] : [];
    }),
  );
}
