# The fleet of 630 private clusters in seven zones.
terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

variable "project" { type = string }

variable "labelled" {
  description = "The cluster whose pool has a label."
  default     = ""
}

locals {
  regions = {
    us-central1 = { nodes = "10.0.0.0/17", pods = "10.64.0.0/10" }
    us-east1    = { nodes = "10.8.0.0/17", pods = "100.64.0.0/10" }
    us-east4    = { nodes = "10.10.0.0/19", pods = "10.32.0.0/11" }
  }
  zones    = ["us-central1-a", "us-central1-b", "us-central1-c", "us-east1-b", "us-east1-c", "us-east1-d", "us-east4-a"]
  clusters = { for pair in setproduct(local.zones, range(1, 91)) : "${pair[0]}-${pair[1]}" => pair[0] }
}

resource "google_project_service" "api" {
  for_each           = toset(["compute", "container", "iam"])
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

resource "google_compute_network" "main" {
  name                    = "main"
  auto_create_subnetworks = false
  depends_on              = [google_project_service.api]
}

resource "google_compute_subnetwork" "nodes" {
  for_each                 = local.regions
  name                     = each.key
  region                   = each.key
  network                  = google_compute_network.main.id
  ip_cidr_range            = each.value.nodes
  private_ip_google_access = true

  secondary_ip_range {
    range_name    = "pods"
    ip_cidr_range = each.value.pods
  }
}

resource "google_compute_router" "nat" {
  for_each = local.regions
  name     = "main-nat"
  region   = each.key
  network  = google_compute_network.main.id
}

resource "google_compute_router_nat" "nat" {
  for_each                           = google_compute_router.nat
  name                               = "main-nat"
  region                             = each.key
  router                             = each.value.name
  nat_ip_allocate_option             = "AUTO_ONLY"
  source_subnetwork_ip_ranges_to_nat = "ALL_SUBNETWORKS_ALL_IP_RANGES"
}

resource "google_service_account" "nodes" {
  account_id = "spread-nodes"
  depends_on = [google_project_service.api]
}

resource "google_project_iam_member" "nodes" {
  project = var.project
  role    = "roles/container.defaultNodeServiceAccount"
  member  = google_service_account.nodes.member
}

resource "google_container_cluster" "cluster" {
  for_each                 = local.clusters
  name                     = each.key
  location                 = each.value
  network                  = google_compute_network.main.id
  subnetwork               = google_compute_subnetwork.nodes[replace(each.value, "/-[a-z]$/", "")].id
  datapath_provider        = "ADVANCED_DATAPATH"
  remove_default_node_pool = true
  deletion_protection      = false

  node_pool {
    name               = "default-pool"
    initial_node_count = 0
    node_config { service_account = google_service_account.nodes.email }
  }
  ip_allocation_policy { cluster_secondary_range_name = "pods" }
  private_cluster_config { enable_private_nodes = true }
  release_channel { channel = "REGULAR" }
  workload_identity_config { workload_pool = "${var.project}.svc.id.goog" }

  lifecycle { ignore_changes = [node_pool] }
}

resource "google_container_node_pool" "default" {
  for_each   = local.clusters
  name       = "default"
  cluster    = each.key
  location   = each.value
  node_count = 1

  node_config {
    machine_type    = "e2-standard-2"
    disk_type       = "pd-balanced"
    service_account = google_service_account.nodes.email
    oauth_scopes    = ["https://www.googleapis.com/auth/cloud-platform"]
    labels          = each.key == var.labelled ? { tier = "web" } : null
    workload_metadata_config { mode = "GKE_METADATA" }
  }

  # A reference to its own cluster would have OpenTofu evaluate all 630 for each pool.
  depends_on = [google_container_cluster.cluster]
}
