import { afterAll, describe, expect, test } from "vitest";
import type { Tree } from "../../../src/kubeadm/config/merge.ts";
import { type Point, pointsOf, titleOf } from "../fault-points.ts";
import { etcdMembers, labFleet, nodesOf } from "./cluster.ts";
import { eventually, type Lab, lacksTestHosts, openLab, type TestHost } from "./lab.ts";
import { openTripwire, type Trap } from "./tripwire.ts";

/** One command, which starts from where the stage before it ended. */
export interface Stage {
  name: string;
  /** Merged into the cluster's keys. */
  keys?: Tree;
  /** Brings about what the command is to mend. */
  prepare?(hosts: Record<string, TestHost>): Promise<unknown>;
  /** @default "apply --yes" */
  command?: string;
  /** Kinds of call that another stage has points at. */
  covered?: string[];
}

export interface Course {
  name: string;
  /** Addresses by name. */
  hosts: Record<string, string>;
  prepare?(hosts: Record<string, TestHost>, lab: Lab): Promise<unknown>;
  /** A cluster that is built first, and that the stages lead back to. Without it, each round gets blank hosts. */
  base?: Tree;
  stages: Stage[];
  /** How many labs run at once. */
  lanes: number;
}

const blows = {
  "killed before": { moment: "before", signal: "SIGKILL", answer: "fail" },
  "killed after": { moment: "after", signal: "SIGKILL", answer: "go" },
  "killed in": { moment: "before", signal: "SIGKILL", answer: "go" },
  "refused at": { moment: "before", signal: undefined, answer: "fail" },
  "no good reply after": { moment: "after", signal: undefined, answer: "fail" },
} as const;

type Blow = keyof typeof blows;

const holdings = `set +e; shopt -s nullglob
  for file in /etc/keelyard/*.json /etc/kubernetes/*.conf /etc/kubernetes/manifests/* /etc/exports.d/*; do echo $file; done
  grep -rH --exclude '*.sums' . /etc/keelyard/stamps | sort; apt-mark showhold; systemctl is-active kubelet; true`;

const objects = `kubectl get nodes -o jsonpath='{range .items[*]}{.metadata.labels}{.spec.taints}{.spec.unschedulable}{.status.capacity.pods}{end}'
  kubectl -n kube-system get secrets -o name | grep kubeadm-certs || true; kubeadm token list | grep -c keelyard || true`;

async function worldOf(hosts: TestHost[]) {
  const held = await Promise.all(hosts.map((host) => host.run(holdings)));
  const plane = hosts.find((_, index) => held[index].includes("admin.conf"));
  if (!plane) return { held };
  return { held, nodes: await nodesOf(plane), etcd: await etcdMembers(plane), objects: await plane.run(objects) };
}

async function openRig(course: Course) {
  const lab = await openLab();
  const tripwire = await openTripwire(lab);
  const hosts: Record<string, TestHost> = {};
  for (const [name, address] of Object.entries(course.hosts)) {
    hosts[name] = await lab.boot({ name, address });
    await tripwire.layOn(hosts[name]);
  }
  await course.prepare?.(hosts, lab);
  const fleet = labFleet(lab, course.base ?? {});
  if (course.base) await fleet.run("apply --yes");

  async function disturb(command: string, { blow, call, nth }: Point<Blow>) {
    const { moment, signal, answer } = blows[blow];
    const spring: Trap["spring"] = async () => {
      if (signal) started.child.kill(signal);
      if (signal) await started.result;
      return answer;
    };
    tripwire.set({ kind: call, nth, moment, spring });
    const started = fleet.start(command);
    const { progress, errors } = await started.result;
    expect(progress, "a stack trace").not.toMatch(/^\s+at .+:\d+:\d+/m);
    const ending = `${progress}\n${JSON.stringify(errors, null, 2)}`;
    expect(tripwire.isSet(), `the run ended before the fault:\n${ending}`).toBe(false);
  }

  return {
    /** Runs a stage to its end, and gives the calls of its last run. */
    async pass({ keys = {}, prepare, command = "apply --yes" }: Stage, point?: Point<Blow>) {
      fleet.edit(keys);
      await prepare?.(hosts);
      if (point) await disturb(command, point);
      tripwire.set();
      await fleet.run(command);
      const calls = [...tripwire.calls()];
      expect((await fleet.run(command.startsWith("destroy") ? command : "plan")).changes).toEqual([]);
      return calls;
    },
    // Kubernetes takes a node's own taints off a moment after it is Ready and uncordoned.
    world: () =>
      eventually(async () => {
        const world = await worldOf(Object.values(hosts));
        expect(JSON.stringify(world)).not.toMatch(
          /NotReady|node\.kubernetes\.io\/(not-ready|unreachable|unschedulable)/,
        );
        return world;
      }, 120),
    async close() {
      tripwire.close();
      await lab.close();
    },
  };
}

type Rig = Awaited<ReturnType<typeof openRig>>;

/** Takes one lab through the stages, over and over. */
function laneOf(course: Course) {
  let rig: Rig | undefined;
  let next = 0;
  async function close() {
    await rig?.close();
    rig = undefined;
  }
  return {
    close,
    /** Runs one stage, after those that lead to it. */
    async pass(index: number, point?: Point<Blow>) {
      if (index < next && !course.base) await close();
      if (!rig) [rig, next] = [await openRig(course), 0];
      try {
        while (next % course.stages.length !== index) await rig.pass(course.stages[next++ % course.stages.length]);
        const calls = await rig.pass(course.stages[index], point);
        next = index + 1;
        return { calls, world: await rig.world() };
      } catch (thrown) {
        await close();
        throw thrown;
      }
    },
  };
}

/**
 * The counterpart of `describeFaults` for real machines, which can't be copied. The stages run once undisturbed, and then
 * in rounds, each of which strikes every stage at its next point. Await it at the top of a test file.
 */
export async function describeHostFaults(course: Course): Promise<void> {
  if (lacksTestHosts()) return void test.skip(course.name);
  const lanes = Array.from({ length: course.lanes }, () => laneOf(course));
  const strikes = [];
  for (const [index, stage] of course.stages.entries()) {
    const { calls, world } = await lanes[0].pass(index);
    const own = calls.filter((call) => !stage.covered?.includes(call));
    const points = [
      ...pointsOf<Blow>(own, { blows: ["killed before", "killed after"] }),
      ...pointsOf<Blow>(own, { blows: ["killed in", "refused at", "no good reply after"], sample: 1 }),
    ];
    strikes.push(...points.map((point, round) => ({ index, point, round, world })));
  }
  strikes.sort((one, other) => one.round - other.round);

  for (const [number, lane] of lanes.entries()) {
    describe(`${course.name}, lab ${number + 1}`, { concurrent: true }, () => {
      afterAll(lane.close);
      for (const { index, point, world } of strikes.filter(({ round }) => round % lanes.length === number)) {
        test(`${course.stages[index].name}: ${titleOf(point)}`, { concurrent: false }, async () => {
          expect((await lane.pass(index, point)).world).toEqual(world);
        });
      }
    });
  }
}
