import { createHash } from "node:crypto";
import { type Call, Reply } from "../../frame/emulator.ts";
import { defineTable } from "../../frame/world.ts";
import { googleError } from "../errors.ts";
import { type Fields, pageOf, timestamp } from "../requests.ts";
import { bucketOf } from "./buckets.ts";

export interface StoredObject extends Fields {
  name: string;
  generation: string;
  crc32c: string;
  md5Hash: string;
  contentType: string;
  updated: string;
}

/** Both by `BUCKET/NAME`. Only the live generation is kept. */
export const objects = defineTable<StoredObject>("gcp/objects");
export const contents = defineTable<string>("gcp/object-contents");
const counters = defineTable<number>("gcp/object-generations");

const crcTable = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/** Castagnoli's checksum, which Google's clients verify. Node has only the IEEE one. */
function crc32c(content: Buffer): string {
  let crc = ~0;
  for (const byte of content) crc = (crcTable[(crc ^ byte) & 255] ?? 0) ^ (crc >>> 8);
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(~crc);
  return bytes.toString("base64");
}

function checkGeneration(wanted: string | null | undefined, object: StoredObject | undefined): void {
  if (wanted && wanted !== (object?.generation ?? "0")) {
    throw googleError(412, "At least one of the pre-conditions you specified did not hold.");
  }
}

export function putObject(call: Call, given: Fields, content: Buffer, ifGeneration: string | null): StoredObject {
  const bucket = bucketOf(call).name;
  const { name } = given;
  if (typeof name !== "string" || name === "") throw googleError(400, "Required parameter: name", "required");
  const key = `${bucket}/${name}`;
  checkGeneration(ifGeneration, objects(call.world).peek(key));
  const hashes = { crc32c: crc32c(content), md5Hash: createHash("md5").update(content).digest("base64") };
  for (const [kind, hash] of Object.entries(hashes)) {
    if (given[kind] && given[kind] !== hash)
      throw googleError(400, `Provided ${kind} "${given[kind]}" doesn't match calculated "${hash}".`, "invalid");
  }
  const generation = Math.max(call.now * 1000, (counters(call.world).peek("last") ?? 0) + 1);
  const path = `storage/v1/b/${bucket}/o/${encodeURIComponent(name)}`;
  const object = {
    storageClass: "STANDARD",
    ...given,
    ...hashes,
    kind: "storage#object",
    id: `${key}/${generation}`,
    name,
    bucket,
    contentType: String(given.contentType || "application/octet-stream"),
    generation: String(generation),
    metageneration: "1",
    size: String(content.length),
    selfLink: `https://www.googleapis.com/${path}`,
    mediaLink: `${call.url}/download/${path}?generation=${generation}&alt=media`,
    timeCreated: timestamp(call.now),
    updated: timestamp(call.now),
  };
  counters(call.world).set("last", generation);
  objects(call.world).set(key, object);
  contents(call.world).set(key, content.toString("base64"));
  return object;
}

export function objectOf(call: Call): [key: string, object: StoredObject] {
  const key = `${bucketOf(call).name}/${call.param("object")}`;
  const object = objects(call.world).peek(key);
  if (!object || (call.query.get("generation") ?? object.generation) !== object.generation)
    throw googleError(404, `No such object: ${key}`);
  checkGeneration(
    call.query.get("ifGenerationMatch") ?? call.headers["x-goog-if-generation-match"]?.toString(),
    object,
  );
  return [key, object];
}

export function download(call: Call): Reply {
  const [key, object] = objectOf(call);
  return new Reply(200, Buffer.from(contents(call.world).peek(key) ?? "", "base64"), {
    "content-type": object.contentType,
    "last-modified": new Date(object.updated).toUTCString(),
    "x-goog-generation": object.generation,
    "x-goog-metageneration": String(object.metageneration),
    "x-goog-hash": `crc32c=${object.crc32c},md5=${object.md5Hash}`,
  });
}

export function removeObject(call: Call): Reply {
  const [key] = objectOf(call);
  objects(call.world).delete(key);
  contents(call.world).delete(key);
  return new Reply(204);
}

export function listObjects(call: Call): object {
  const prefix = call.query.get("prefix") ?? "";
  const delimiter = call.query.get("delimiter");
  const all = objects(call.world)
    .list(`${bucketOf(call).name}/${prefix}`)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const folderOf = ({ name }: StoredObject): string => {
    const end = delimiter ? name.indexOf(delimiter, prefix.length) : -1;
    return end < 0 ? "" : name.slice(0, end) + delimiter;
  };
  const prefixes = call.query.get("pageToken") ? [] : [...new Set(all.map(folderOf).filter(Boolean))];
  const page = pageOf(
    call,
    all.filter((object) => !folderOf(object)),
    1000,
  );
  return { kind: "storage#objects", ...page, prefixes: prefixes.length > 0 ? prefixes : undefined };
}
