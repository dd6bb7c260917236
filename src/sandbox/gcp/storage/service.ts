import { type Call, Reply } from "../../frame/emulator.ts";
import {
  badRequest,
  bodyOf,
  type GcpService,
  googleError,
  merged,
  namedBy,
  notEmulated,
  pageOf,
  route,
} from "../api.ts";
import { dropPolicy, grantedPermissions, policyOf, setPolicy } from "../iam/policy.ts";
import { assumeProject, projectNamed } from "../projects/project.ts";
import {
  addBucket,
  type Bucket,
  bucketOf,
  buckets,
  download,
  listObjects,
  objectOf,
  objects,
  removeObject,
  saveBucket,
  upload,
} from "./objects.ts";

const base = "/storage/v1/b/{bucket}";

const projectOf = (call: Call): { projectId: string; projectNumber: string } =>
  projectNamed(call, call.query.get("project") ?? "", () => badRequest("Unknown project id.", "invalid")).project;

const resourceOf = (call: Call): string => `buckets/${bucketOf(call).name}`;

function patchBucket(call: Call): Bucket {
  const { name, location, metageneration, projectNumber, ...changes } = bodyOf(call);
  return saveBucket(call, merged(bucketOf(call), changes));
}

function removeBucket(call: Call): Reply {
  const { name } = bucketOf(call);
  if (objects(call).keys(`${name}/`).length > 0)
    throw googleError(409, "The bucket you tried to delete is not empty.", "conflict");
  dropPolicy(call, resourceOf(call));
  buckets(call).delete(name);
  return new Reply(204);
}

function listBuckets(call: Call): object {
  const owned = buckets(call)
    .list(call.query.get("prefix") ?? "")
    .filter(({ projectNumber }) => projectNumber === projectOf(call).projectNumber);
  return { kind: "storage#buckets", ...pageOf(call, owned, 1000) };
}

/** Faults name an object as `BUCKET/NAME`, however the call does. */
const byObject = {
  target: (call: Call): string => `/${call.param("bucket")}/${call.param("object") || call.query.get("name")}`,
};

export const storage: GcpService = {
  endpoints: { STORAGE: "/storage/v1/" },
  routes: [
    route(
      "storage.buckets.insert",
      "POST /storage/v1/b",
      (call) => addBucket(call, projectOf(call).projectId, bodyOf(call)),
      namedBy("name"),
    ),
    route("storage.buckets.list", "GET /storage/v1/b", listBuckets),
    route("storage.buckets.get", `GET ${base}`, bucketOf),
    route("storage.buckets.patch", `PATCH ${base}`, patchBucket),
    route("storage.buckets.delete", `DELETE ${base}`, removeBucket),
    route("storage.buckets.getIamPolicy", `GET ${base}/iam`, (call) => policyOf(call, resourceOf(call))),
    route("storage.buckets.setIamPolicy", `PUT ${base}/iam`, (call) => setPolicy(call, resourceOf(call), bodyOf(call))),
    route("storage.buckets.testIamPermissions", `GET ${base}/iam/testPermissions`, (call) =>
      grantedPermissions(call, resourceOf(call)),
    ),
    route(
      "storage.anywhereCaches.list",
      `GET ${base}/anywhereCaches/`,
      (call) => bucketOf(call) && { kind: "storage#anywhereCaches" },
    ),
    route("storage.objects.list", `GET ${base}/o`, listObjects),
    route(
      "storage.objects.get",
      `GET ${base}/o/{object*}`,
      (call) => (call.query.get("alt") === "media" ? download(call) : objectOf(call)[1]),
      byObject,
    ),
    route("storage.objects.get", `GET /download${base}/o/{object*}`, download, byObject),
    route("storage.objects.delete", `DELETE ${base}/o/{object*}`, removeObject, byObject),
    route("storage.objects.insert", `POST /upload${base}/o`, upload, byObject),
    route("storage.objects.insert", `PUT /upload${base}/o`, upload, byObject),
  ],
  seed(scene, seed): void {
    for (const { project, name } of seed.buckets) {
      assumeProject(scene, project);
      if (!buckets(scene).has(name)) addBucket(scene, project, { name });
    }
  },
};

/** The XML API's download, by which OpenTofu reads its state. It matches any path, so it must come last. */
export const storageDownloads: GcpService = {
  routes: [route("storage.objects.download", "GET /{bucket}/{object*}", download, byObject)],
  admit(call): void {
    if (!buckets(call).has(call.param("bucket"))) throw notEmulated(`GET ${call.path}`);
  },
};
