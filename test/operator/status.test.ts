import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { findCondition } from "../../src/controller/conditions.ts";
import { Stopwatches } from "../../src/controller/stopwatches.ts";
import { fits, nodeFacts } from "../../src/operator/spec/placement.ts";
import { judgeStatus, newsOf } from "../../src/operator/status/index.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function pods({ image = "old", seen = true, desired = 11, updated = desired, available = desired } = {}) {
  const counts = { desiredNumberScheduled: desired, updatedNumberScheduled: updated, numberAvailable: available };
  return {
    daemonSet: {
      metadata: { generation: 2 },
      spec: { template: { spec: { containers: [{ image }] } } },
      status: { observedGeneration: seen ? 2 : 1, ...counts },
    },
  };
}

const HEALTHY = {
  ...pods(),
  service: { spec: { clusterIP: "10.96.0.10" } },
  troubles: [],
  objects: [],
  behind: 0,
  outages: [],
};

/** Each call observes a healthy cluster but for `changes`, and saves the status for the next. */
function observer(status) {
  const stopwatches = new Stopwatches(() => {});
  return (changes, afterSeconds = 0) => {
    vi.advanceTimersByTime(afterSeconds * 1000);
    const { daemonSet, service, addressHolder, troubles, isOnTrial, behind, outages, ...rest } = {
      ...HEALTHY,
      ...changes,
    };
    status = judgeStatus({
      dns: { metadata: { generation: 7 }, status },
      state: { own: { daemonSet }, service, addressHolder, isHolderEmpty: rest.isHolderEmpty },
      plan: { memory: { inForce: { clusterDomain: "cluster.local" } }, troubles, isOnTrial },
      survey: { asked: 11, isPartial: rest.isPartial, behind, outages: new Map(outages) },
      hasLasted: stopwatches.hasLasted.bind(stopwatches),
      ...rest,
    });
    return status;
  };
}

const conditionOf = ({ conditions }, type) => findCondition(conditions, type);
const degraded = (status) => conditionOf(status, "Degraded").reason;
const object = (progress) => ({ objects: [{ subject: "Service a/b", isDone: true, ...progress }] });
const deleting = (finalizer) =>
  object({ live: { metadata: { uid: "1", deletionTimestamp: "now", finalizers: [finalizer] } } });
const UNWRITTEN = object({ isDone: false });
const REFUSED = object({ isDone: false, failure: "no" });
const INVALID = { troubles: [{ reason: "InvalidSpec", message: "" }] };

test.for([
  [{}, []],
  [{ service: undefined, daemonSet: undefined }, ["Available False NoService", "Progressing True Reconciling"]],
  [{ daemonSet: undefined }, ["Available False NoDaemonSet", "Progressing True Reconciling"]],
  [pods({ available: 0, seen: false }), ["Available False NoDaemonSetPods", "Progressing True Reconciling"]],
  [pods({ available: 0 }), ["Available False NoDaemonSetPods", "Degraded True NoPodsAvailable"]],
  [{ ...pods({ desired: 0 }), ...INVALID }, ["Available False NoDaemonSetPods", "Degraded True InvalidSpec"]],
  [pods({ updated: 10 }), ["Progressing True Reconciling"]],
  [REFUSED, ["Progressing True Reconciling"]],
  [
    { service: undefined, addressHolder: { name: "b" }, isHolderEmpty: true },
    ["Available False NoService", "Progressing True Reconciling"],
  ],
  [{ behind: 1 }, ["Progressing True Reconciling"]],
  [{ isOnTrial: true }, ["Progressing True Reconciling"]],
  [
    { service: undefined, addressHolder: { name: "b" } },
    ["Available Unknown AnotherDNSServes", "Progressing True Reconciling"],
  ],
  [{ outages: [["corp.example. (192.0.2.1:53)", 2]] }, ["Degraded True UpstreamsDown"]],
  [deleting("example.com/hold"), ["Degraded True StuckInDeletion"]],
  [object({ dispute: "it keeps being deleted" }), ["Degraded True ChangedByAnotherWriter"]],
  [{ isUnmanaged: true }, ["Upgradeable False OperatorUnmanaged"]],
])("%j departs from the good state in %j", ([changes, expected]) => {
  const unusual = observer()(changes).conditions.filter(({ reason }) => reason !== "AsExpected");
  expect(unusual.map(({ type, status, reason }) => `${type} ${status} ${reason}`)).toEqual(expected);
});

test.for([
  [{}, "AsExpected"],
  [{ daemonSet: undefined }, "NoDaemonSet"],
  [pods({ updated: 10 }), "Reconciling"],
  [{ isUnmanaged: true }, "OperatorUnmanaged"],
  [{ daemonSet: undefined, ...INVALID }, "InvalidSpec"],
])("for %j, the reason on show is %s", ([changes, reason]) => {
  expect(observer()(changes).reason).toBe(reason);
});

test.for([
  ["ApplyFailed", REFUSED, 60],
  ["StuckInDeletion", deleting("foregroundDeletion"), 60],
  ["CorefileNotLoaded", { behind: 1 }, 300],
])("%s counts only once it has lasted", ([reason, changes, seconds]) => {
  const observe = observer();
  const reasons = [0, seconds - 1, 1].map((step) => degraded(observe(changes, step)));
  expect([...reasons, degraded(observe({}))]).toEqual(["AsExpected", "AsExpected", reason, "AsExpected"]);
});

test("too many Pods are unavailable when over a tenth, rounded up, are so for a minute without a break", () => {
  const observe = observer();
  const steps = [
    [9, 0],
    [9, 100],
    [8, 0],
    [9, 50],
    [8, 1],
    [7, 59],
  ];
  for (const [available, seconds] of steps) expect(degraded(observe(pods({ available }), seconds))).toBe("AsExpected");
  expect(degraded(observe(pods({ available: 8 }), 1))).toBe("TooManyPodsUnavailable");
});

test("a rollout is stuck ten minutes after its last step, until the next", () => {
  const observe = observer();
  const steps = [
    [1, 0],
    [2, 599],
    [2, 599],
    [2, 1],
    [3, 1],
  ];
  const reasons = steps.map(([updated, seconds]) => degraded(observe(pods({ updated }), seconds)));
  expect(reasons).toEqual(["AsExpected", "AsExpected", "AsExpected", "RolloutStuck", "AsExpected"]);
});

test.for([
  ["TooManyPodsUnavailable", pods({ available: 1 }), pods({ available: 1 })],
  ["RolloutStuck", pods({ updated: 1 }), pods({ updated: 1 })],
  ["ApplyFailed", REFUSED, REFUSED],
  ["CorefileNotLoaded", { behind: 1 }, { isPartial: true }],
  ["UpstreamsDown", { outages: [["a", 1]] }, { isPartial: true }],
  ["CorefileNotLoaded", { behind: 1 }, { behind: 1 }],
])("a new leader keeps reporting %s until it clears", ([reason, changes, asFirstSeen]) => {
  const observe = observer();
  observe(changes);
  const reported = observe(changes, 600);
  expect(degraded(reported)).toBe(reason);
  const successor = observer(reported);
  expect(successor(asFirstSeen, 20)).toEqual(reported);
  expect(newsOf(reported, successor({}))).toMatchObject({ type: "Normal", reason: "Recovered" });
});

test("a new reason is announced, but only a new status moves lastTransitionTime", () => {
  const observe = observer();
  const states = [observe({}), observe(INVALID, 5), observe(INVALID, 5), observe(pods({ available: 0 }), 5)];
  const [start, ...times] = states.map((status) => Date.parse(conditionOf(status, "Degraded").lastTransitionTime));
  expect(times.map((time) => time - start)).toEqual([5000, 5000, 5000]);
  const news = states.map((status, at) => newsOf(states[at - 1], status)?.reason);
  expect(news).toEqual([undefined, "InvalidSpec", undefined, "NoPodsAvailable"]);
});

test("the image changes when its rollout has ended", () => {
  const observe = observer();
  const steps = [{}, { image: "new", seen: false }, { image: "new", updated: 10 }, { image: "new" }];
  expect(steps.map((step) => observe(pods(step)).image)).toEqual(["old", "old", "old", "new"]);
});

test("observedGeneration waits for the objects", () => {
  const observe = observer({ observedGeneration: 6 });
  expect([UNWRITTEN, { isOnTrial: true }, {}].map((changes) => observe(changes).observedGeneration)).toEqual([6, 6, 7]);
});

describe("a placement fits a Node", () => {
  const tainted = (effect, key = "only") => ({ spec: { taints: [{ key, value: "dns", effect }] } });
  const tolerating = (toleration) => ({ tolerations: [toleration] });

  test.for([
    [{ nodeSelector: { role: "dns" } }, {}, true],
    [{ nodeSelector: { role: "dns", zone: "a" } }, {}, false],
    [{}, { spec: { unschedulable: true } }, false],
    [{}, { status: { conditions: [{ type: "Ready", status: "Unknown" }] } }, false],
    [{}, tainted("NoSchedule"), false],
    [{}, tainted("PreferNoSchedule"), true],
    [{}, tainted("NoSchedule", "node.kubernetes.io/disk-pressure"), true],
    [tolerating({ operator: "Exists" }), tainted("NoExecute"), true],
    [tolerating({ key: "only", value: "dns" }), tainted("NoSchedule"), true],
    [tolerating({ key: "only", value: "web" }), tainted("NoSchedule"), false],
    [tolerating({ key: "other", operator: "Exists" }), tainted("NoSchedule"), false],
    [tolerating({ operator: "Exists", effect: "NoSchedule" }), tainted("NoExecute"), false],
  ])("%j on %j: %s", ([placement, node, expected]) => {
    expect(fits(placement, nodeFacts({ metadata: { labels: { role: "dns" } }, ...node }))).toBe(expected);
  });
});
