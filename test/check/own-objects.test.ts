// Users run `check --strict` on what the chart and the operator make.
import { expect, test } from "vitest";
import * as managed from "../../src/operator/manifests.ts";
import { canaryPodSpec } from "../../src/operator/pod-spec.ts";
import { rulesFor } from "../../src/operator/rights.ts";
import { describeWithHelm, template } from "../deploy/chart.ts";
import { review, rewrites } from "../operator/reviewing.ts";
import { FULL_SPEC, server } from "../operator/specs.ts";
import { check, object } from "./checking.ts";

const CLEAN = { findings: [], skipped: [] };
const MULTICLUSTER = "clusterset.local {\n  kubernetes {\n    multicluster clusterset.local\n  }\n}\n";

test.for([
  {},
  FULL_SPEC,
  { isolate: { ...FULL_SPEC.isolate, enabled: true } },
  { extraServerBlocks: MULTICLUSTER },
  {
    servers: [server({ zones: ["corp.example", "10.0.0.0/8"] })],
    hosts: [{ ip: "192.0.2.1", hostnames: ["git.corp.example", "db.example"] }],
    ...rewrites(["*.corp.example", "*.shop.svc.cluster.local"], ["a.corp.example", "db.example"]),
  },
])("the operator's objects raise nothing (%#)", async (spec) => {
  const configuration = await review(spec);
  const installation = { namespace: "dns", image: "registry.example/portolan:1", pullSecrets: [] };
  const own = managed.ownWorkload("dns");
  const canary = { ...own, ...configuration, ...installation, configMap: own.name };
  const objects = Object.entries({
    ServiceAccount: managed.serviceAccount(own),
    ClusterRole: managed.clusterRole(rulesFor([configuration])),
    ClusterRoleBinding: managed.clusterRoleBinding("dns", undefined),
    ConfigMap: managed.configMap(own, configuration.files),
    Service: managed.service("dns", "10.96.0.10"),
    DaemonSet: managed.daemonSet(own, configuration, installation),
    Pod: {
      metadata: managed.metadata("canary", "dns"),
      spec: canaryPodSpec(canary, Object.keys(configuration.files), ["kubernetes.default.svc.cluster.local"]),
    },
  });
  expect(await check(objects.map(([kind, fields]) => object(kind, "", fields)))).toEqual(CLEAN);
});

describeWithHelm("the chart's objects", () => {
  test.for([
    { replaces: "kube-dns", snapshot: { enabled: false }, trial: { enabled: false } },
    {
      stubDomains: { "a.cluster.local": ["192.0.2.1"], "a.corp.example": ["192.0.2.2"] },
      hosts: [{ ip: "192.0.2.3", hostnames: ["git.corp.example", "git"] }],
      extraServerBlocks: "corp.example local {\n  file /etc/coredns/db corp.example\n}\n",
      extraFiles: { db: "@ 60 IN SOA ns admin 1 2 3 4 5\n" },
    },
    { extraServerBlocks: ". {\n  view a {\n    expr type() == 'A'\n  }\n  whoami\n}\n" },
    { isolate: { enabled: true } },
    { extraServerBlocks: MULTICLUSTER },
    { pods: "verified", clusterDomain: "corp.example", autoscaler: { enabled: true }, lameduckSeconds: 60 },
    { corefile: ".:53 {\n  health\n  ready\n  kubernetes cluster.local\n  forward . /etc/resolv.conf\n}\n" },
  ])("raise nothing (%#)", async (values) => {
    expect(await check([template(values)])).toEqual(CLEAN);
  });
});
