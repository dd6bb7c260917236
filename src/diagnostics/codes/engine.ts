import type { CodeTable } from "../code-table.ts";

export const engineCodes = {
  interrupted: { meaning: "The run was stopped by a signal.", fix: "Run the same command again." },
  "disk-full": { meaning: "A file could not be written for lack of space.", fix: "Free some space and run again." },
  "file-not-accessible": { meaning: "A file could not be read or written.", fix: "Check its owner and mode." },
  unexpected: {
    meaning: "Something failed that Keelyard has no advice for.",
    fix: "Run again; report it if it stays.",
  },
  protected: {
    meaning: "The run would delete or replace a cluster with `protect: true`, or a part of it other than a pool.",
    fix: "Undo the change, or apply `protect: false` first.",
  },
  "delete-not-allowed": {
    meaning:
      "The run would delete or replace something that holds data, an identity or an address, or take a safeguard away, and it was not named.",
    fix: "Name it in `--allow-delete`, at the prompt, or under `removed` or `replaced`.",
  },
  "listener-failed": {
    meaning: "The library's `onEvent` threw. The run went on.",
    fix: "Fix the listener.",
  },
  "not-approved": {
    meaning: "A change was not approved: no answer, a refusal, or a change that came up after the plan.",
    fix: "Plan again and review it. Without a terminal, pass `--yes` or `--plan`.",
  },
  "removed-still-declared": {
    meaning: "A name under `removed` is still declared.",
    fix: "Take it out of `removed`, or take its declaration out of the file.",
  },
  "cluster-unknown": { meaning: "A name or pattern matches no cluster.", fix: "Check its spelling and `--env`." },
  "platform-changed": {
    meaning: "An applied cluster has been given another platform.",
    fix: "Give the new cluster another name, or destroy the old one first.",
  },
  "outside-selection": {
    meaning: "A run with `--only` would have to change a shared resource or another cluster.",
    fix: "Run without `--only`.",
  },
  "fleet-renamed": {
    meaning: "The lock file or the record was written under another fleet name.",
    fix: "Put the name back. To start a new fleet from a copy, leave the lock file behind.",
  },
  "environment-dropped": {
    meaning: "The lock file has a section for an environment that has left the fleet file.",
    fix: "Put the environment back and destroy it first. If it was never applied, delete its section.",
  },
  "lock-frozen": {
    meaning: "`--frozen-lock` was given, and the lock file would have to change.",
    fix: "Run `keelyard addresses --write` and commit the lock file.",
  },
  "var-left-out": {
    meaning: "The last apply was given a `--var` that this run lacks, which may be the cause of its changes.",
    fix: "Give it again, or put its value under `vars`.",
  },
  "lock-overruled": {
    meaning: "The lock file differs from the record of what was applied. The record wins.",
    fix: "Apply, and commit the lock file that this rewrites.",
  },
  "plan-unreadable": { meaning: "The file given to `--plan` is not a saved plan.", fix: "Make one with `plan --out`." },
  "plan-stale": {
    meaning: "A saved plan is for another run, or what it was made from has changed.",
    fix: "Plan again and review it.",
  },
  "wave-empty": { meaning: "A wave of the rollout has no cluster.", fix: "Check its pattern and the waves before it." },
  "wave-unhealthy": {
    meaning: "A cluster that was changed in an earlier wave did not pass the health gate.",
    fix: "Fix it or undo the change, then apply again.",
  },
  "shared-change": {
    meaning: "A change to a shared resource reaches the clusters of every wave at once.",
    fix: "Review it with that in mind, or apply it on its own.",
  },
  "tofu-failed": { meaning: "OpenTofu could not run a command.", fix: "Fix the cause in its message." },
  "provider-failed": {
    meaning: "The Google provider refused a resource's arguments, or the cloud refused the change.",
    fix: "Fix the cause in its message, then run again.",
  },
  "name-taken": {
    meaning: "Something with the name of a resource to create exists, without this fleet's mark.",
    fix: "Choose another name, declare it `existing`, or adopt it.",
  },
  "in-use": {
    meaning: "Something that was to be deleted or replaced stays, because a cluster, a pool or a VM still uses it.",
    fix: "Run again once that use has ended, or declare it as one that exists.",
  },
  "no-room-to-replace": {
    meaning: "A range can't hold a pool and the one that takes over from it at the same time.",
    fix: "Give the new pool a `podRange` of its own, widen the node range, or shrink the old pool first.",
  },
  "pool-unhealthy": {
    meaning: "An old pool stays, because a pool that is to take its load is missing or has failed.",
    fix: "Repair that pool, or take it out of the file, and run again.",
  },
  "mark-lost": {
    meaning: "A resource that the run would change or delete no longer bears the fleet's mark.",
    fix: "If it is the fleet's, `keelyard adopt` marks a cluster again.",
  },
  "state-lost": {
    meaning: "Resources bear this fleet's name, and the state knows nothing of them.",
    fix: "Run `keelyard adopt '*'`. If this is a second copy of the fleet, rename it.",
  },
  "adopt-refused": {
    meaning: "A cluster can't be taken over as the file stands.",
    fix: "Make the file say what the printed YAML says.",
  },
  "adopt-undeclared": {
    meaning: "A cluster to adopt is not in the fleet file yet.",
    fix: "Add the printed YAML to the file, and run `adopt` again.",
  },
  "export-refused": { meaning: "There is nothing to export, or the folder is in use.", fix: "Name an empty folder." },
} satisfies CodeTable;
