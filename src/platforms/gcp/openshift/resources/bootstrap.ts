import { template } from "../../../../tofu/expression.ts";
import { type Resource, ref, resource } from "../../../../tofu/resource.ts";
import { markText } from "../../mark.ts";
import { buildAccount } from "./accounts.ts";
import { type Frame, labelsOf, placeOf } from "./frame.ts";
import { buildGroup, buildInstance, type Instance } from "./machines.ts";
import { buildBootstrapFirewall, type Network } from "./network.ts";

export const bootstrapObject = "bootstrap.ign";

export function bootstrapBucketOf(infraId: string): string {
  return `${infraId}-bootstrap-ignition`;
}

export interface Bootstrap {
  /** What must exist before its URL can be signed and it can boot. */
  prerequisites: Resource[];
  instance: Instance;
  group: Resource;
}

/** The bucket, and an account that may read nothing else, in whose name the URL is signed. */
function buildStorage(frame: Frame): Resource[] {
  const { project, region, tags } = frame.blueprint;
  const signer = buildAccount(frame, "bootstrap");
  const bucket = resource({
    type: "google_storage_bucket",
    name: "bootstrap-ignition",
    body: {
      project,
      name: bootstrapBucketOf(frame.infraId),
      location: region.toUpperCase(),
      labels: labelsOf(frame),
      uniform_bucket_level_access: true,
      public_access_prevention: "enforced",
      // A deleted object is otherwise kept for seven days, and this one holds every key of the cluster.
      soft_delete_policy: { retention_duration_seconds: 0 },
      force_destroy: true,
    },
  });
  const name = ref(bucket, "name");
  const object = resource({
    type: "google_storage_bucket_object",
    name: bootstrapObject,
    // The file is in another private folder on each run, and never changes under one infra id.
    ignoreChanges: ["source", "detect_md5hash"],
    body: { bucket: name, name: bootstrapObject, source: frame.bootstrapFile, content_type: "application/json" },
  });
  const reader = resource({
    type: "google_storage_bucket_iam_member",
    name: "bootstrap/storage.objectViewer",
    body: { bucket: name, role: "roles/storage.objectViewer", member: template`serviceAccount:${signer.email}` },
  });
  const bindings = tags.map(({ parent, key }, index) =>
    resource({
      type: "google_tags_location_tag_binding",
      name: `bootstrap-ignition/${parent}/${key}`,
      at: placeOf(frame, "tags", index),
      body: {
        parent: template`//storage.googleapis.com/projects/_/buckets/${name}`,
        tag_value: frame.tagIds[index]?.value ?? "",
        location: region,
      },
    }),
  );
  return [signer.account, bucket, object, reader, ...bindings];
}

export function buildBootstrap(frame: Frame, network: Network): Bootstrap {
  const { project, region, publish, bootstrap: machine } = frame.blueprint;
  const address = resource({
    type: "google_compute_address",
    name: "bootstrap-ip",
    body: {
      project,
      region,
      name: `${frame.infraId}-bootstrap-ip`,
      description: markText(frame.mark),
      address_type: publish.toUpperCase(),
      subnetwork: publish === "Internal" ? network.subnetOf(machine) : undefined,
    },
  });
  const instance = buildInstance(frame, network, "bootstrap", machine, { address: ref(address, "address") });
  return {
    prerequisites: [...buildStorage(frame), address, ...buildBootstrapFirewall(frame, network)],
    instance,
    group: buildGroup(frame, network.link, "bootstrap", machine.zone, [instance]),
  };
}
