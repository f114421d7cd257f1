import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { newsOf } from "../../src/operator/events.ts";
import { fits, nodeFacts } from "../../src/operator/spec/placement.ts";
import { conditionOf, StatusJudge } from "../../src/operator/status.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function pods({ seen = true, desired = 11, updated = desired, available = desired } = {}) {
  const counts = { desiredNumberScheduled: desired, updatedNumberScheduled: updated, numberAvailable: available };
  return { daemonSet: { metadata: { generation: 2 }, status: { observedGeneration: seen ? 2 : 1, ...counts } } };
}

/** Each call observes a healthy cluster but for `changes`, and saves the status for the next. */
function observer(status) {
  const judge = new StatusJudge();
  const healthy = { service: { spec: { clusterIP: "10.96.0.10" } }, isWritten: true, troubles: [], failedWrites: [] };
  return (changes, afterSeconds = 0) => {
    vi.advanceTimersByTime(afterSeconds * 1000);
    status = judge.judge({ dns: { metadata: { generation: 7 }, status }, ...healthy, ...pods(), ...changes });
    return status;
  };
}

const degraded = (status) => conditionOf(status, "Degraded").reason;
const refused = (forMs) => ({ isWritten: false, failedWrites: [{ message: "no", forMs }] });
const INVALID = { troubles: [{ reason: "InvalidSpec", message: "" }] };

test.for([
  [{}, []],
  [{ service: undefined, daemonSet: undefined }, ["Available False NoService", "Progressing True Reconciling"]],
  [{ daemonSet: undefined }, ["Available False NoDaemonSet", "Progressing True Reconciling"]],
  [pods({ available: 0, seen: false }), ["Available False NoDaemonSetPods", "Progressing True Reconciling"]],
  [pods({ available: 0 }), ["Available False NoDaemonSetPods", "Degraded True NoPodsAvailable"]],
  [{ ...pods({ desired: 0 }), ...INVALID }, ["Available False NoDaemonSetPods", "Degraded True InvalidSpec"]],
  [pods({ updated: 10 }), ["Progressing True Reconciling"]],
  [refused(59_000), []],
  [refused(60_000), ["Degraded True ApplyFailed"]],
  [{ isUnmanaged: true }, ["Upgradeable False OperatorUnmanaged"]],
])("%j departs from the good state in %j", ([changes, expected]) => {
  const unusual = observer()(changes).conditions.filter(({ reason }) => reason !== "AsExpected");
  expect(unusual.map(({ type, status, reason }) => `${type} ${status} ${reason}`)).toEqual(expected);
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
  ["ApplyFailed", refused(600_000), { isWritten: false }],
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

test("observedGeneration waits for the objects", () => {
  const observe = observer({ observedGeneration: 6 });
  expect([observe({ isWritten: false }), observe({})].map((status) => status.observedGeneration)).toEqual([6, 7]);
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
