import { expect, test } from "vitest";
import { describeWithHelm, template } from "./chart.ts";

const host = (ip, name) => ({ hosts: [{ ip, hostnames: [name] }] });

describeWithHelm("the chart", () => {
  test.for([
    [{ image: {} }, "set image.repository"],
    [{ image: { repository: "a" } }, "set image.tag or image.digest"],
    [{ image: { repository: "a", tag: 1.1 } }, "tag"],
    [{ replicas: 3 }, "replicas"],
    [{ pods: "yes" }, "pods"],
    [{ isolate: { shared: [""] } }, "isolate/shared"],
    [{ isolate: { trusted: ["10.0.0.0/33"] } }, "isolate/trusted"],
    [{ upstreams: [] }, "upstreams"],
    [{ extraFiles: { Corefile: "." } }, "Corefile"],
    [{ forward: { maxFail: 1 } }, "maxFail"],
    [{ forward: { upstreams: ["192.0.2.1"] } }, "upstreams"],
    [{ stubDomains: { ".": ["192.0.2.1"] } }, "'.'"],
    [{ stubDomains: { a: { policy: "random" } } }, "stubDomains"],
    [host("192.0.2.256", "a"), "hosts"],
    [{ resources: { limits: { memory: "lots" } } }, "memory"],
    [{ podLabels: { a: "b c" } }, "podLabels"],
    [{ podDisruptionBudget: { maxUnavailable: "half" } }, "maxUnavailable"],
    [{ extraContainers: [{ name: "portolan", image: "a" }] }, "extraContainers"],
  ])("refuses %j", ([values, message]) => {
    expect(() => template(values)).toThrow(message);
  });

  const words = {
    clusterDomain: (tail) => ({ clusterDomain: `a${tail}` }),
    upstreams: (tail) => ({ upstreams: [`192.0.2.1${tail}`] }),
    "a stub domain": (tail) => ({ stubDomains: { [`a${tail}`]: ["192.0.2.1"] } }),
    "a stub domain's upstream": (tail) => ({ stubDomains: { a: [`192.0.2.1${tail}`] } }),
    "a host's address": (tail) => host(`2001:db8::1${tail}`, "a"),
    "a host's name": (tail) => host("192.0.2.1", `a${tail}`),
    "isolate.label": (tail) => ({ isolate: { label: `a${tail}` } }),
    "isolate.shared": (tail) => ({ isolate: { shared: [`a${tail}`] } }),
    "isolate.trusted": (tail) => ({ isolate: { trusted: [`2001:db8::/32${tail}`] } }),
    "forward.expire": (tail) => ({ forward: { expire: `1s${tail}` } }),
    "forward.failover": (tail) => ({ forward: { failover: [`REFUSED${tail}`] } }),
    "cache.disableDenial": (tail) => ({ cache: { disableDenial: [`a${tail}`] } }),
  };
  test.for(Object.keys(words))("keeps %s to one word", (field) => {
    template(words[field](""));
    for (const tail of ["\n", " }", "{$A}", "'"]) expect(() => template(words[field](tail)), tail).toThrow("schema");
  });

  test.for([
    ["}\nother {", 'a "}" closes a block that this text did not open'],
    ['"}"\nother {', 'a "}" closes'],
    ["{$UNSET}}\nother {", 'a "}" closes'],
    ["}#{\nother {", 'a "}" closes'],
    ["log # {\n}", 'a "}" closes'],
    ["log\u00a0}\nother {", 'a "}" closes'],
    ["# a\r}\rother {", 'a "}" closes'],
    ["log {\r\n", 'a "{" is never closed'],
    ['log {\nclass "\n}\n"', 'a "{" is never closed'],
    ['log . "a', "a quotation mark is never closed"],
    ['log . "a\\"', "a quotation mark is never closed"],
  ])("keeps %j in its place", ([text, problem]) => {
    for (const field of ["extraDirectives", "extraServerBlocks"]) {
      expect(() => template({ [field]: text })).toThrow(`${field}: ${problem}`);
    }
  });

  test.for([
    [{ extraDirectives: "import a", extraFiles: { a: "}\nother {" } }, 'extraFiles["a"]: a "}" closes'],
    [
      { resources: { limits: { memory: "60Mi" } } },
      "resources.limits.memory (60Mi) is below resources.requests.memory",
    ],
    [{ resources: { requests: { cpu: 1 }, limits: { cpu: "900m" } } }, "resources.limits.cpu (900m) is below"],
    [{ resources: { requests: { memory: "1Gi" }, limits: { memory: "1G" } } }, "resources.limits.memory (1G) is below"],
    [{ autoscaling: { enabled: true, minReplicas: 11 } }, "autoscaling.minReplicas (11) is above"],
    [{ autoscaling: { enabled: true }, resources: { requests: { cpu: null } } }, "needs resources.requests.cpu"],
    [{ autoscaling: { enabled: true }, autoscaler: { enabled: true } }, "autoscaling.enabled and autoscaler.enabled"],
    [{ autoscaler: { enabled: true, max: 1 } }, "autoscaler.min (2) is above autoscaler.max (1)"],
    [{ autoscaler: { enabled: true, coresPerReplica: 0, nodesPerReplica: 0 } }, "cannot both be 0"],
    [{ terminationGracePeriodSeconds: 20 }, "terminationGracePeriodSeconds (20) must be above the lameduck time (20s)"],
    [{ rollingUpdate: { maxSurge: "0%" } }, "rollingUpdate.maxSurge and"],
    [{ serviceAccount: { create: false } }, "serviceAccount.name is needed"],
    [{ service: { clusterIP: "10.96.0.10" }, upstreams: ["dns://10.96.0.10:53"] }, "upstreams: dns://10.96.0.10:53 is"],
    [
      { service: { clusterIPs: ["fd00::a"] }, stubDomains: { a: ["[FD00::A]:53"] } },
      'stubDomains["a"]: [FD00::A]:53 is',
    ],
    [{ upstreams: ["127.0.0.1:5353"] }, "upstreams: 127.0.0.1:5353 is an address of this server"],
    [{ service: { clusterIP: "10.96.0.10", clusterIPs: ["10.96.0.11"] } }, "the first of service.clusterIPs"],
    [{ service: { clusterIP: "None" }, serviceType: "NodePort" }, "service.clusterIP cannot be None"],
    [{ service: { loadBalancerIP: "192.0.2.1" } }, "service.loadBalancerIP needs serviceType"],
    [{ service: { externalTrafficPolicy: "Local" } }, "service.externalTrafficPolicy needs"],
    [{ stubDomains: { "Cluster.Local.": ["192.0.2.1"] } }, "stubDomains: Cluster.Local. is the cluster domain"],
    [{ stubDomains: { a: ["192.0.2.1"], "a.": ["192.0.2.1"] } }, "stubDomains: a. is given twice"],
    [{ stubDomains: { a: ["192.0.2.1"] }, extraServerBlocks: "a:53 {\n}" }, "stubDomains: a is given twice"],
    [{ stubDomains: { a: ["192.0.2.1"] }, extraDirectives: "forward a 192.0.2.2" }, "stubDomains: a is given twice"],
    [{ stubDomains: { a: ["192.0.2.1"] }, corefile: "." }, "stubDomains has no effect with corefile"],
    [{ ...host("192.0.2.1", "a"), extraDirectives: "hosts" }, "hosts: extraDirectives has a hosts directive too"],
    [{ replaces: "kube-dns", fullnameOverride: "kube-dns" }, "is the chart's own"],
    [{ stubDomains: { "10.in-addr.arpa": ["192.0.2.1"] }, extraServerBlocks: "10.0.0.0/8 {\n}" }, "is given twice"],
    [{ isolate: { enabled: true }, corefile: "." }, "isolate has no effect with corefile"],
    [{ isolate: { enabled: true }, pods: "disabled" }, "isolate needs pods: verified"],
    [{ isolate: { enabled: true }, extraServerBlocks: "a {\nkubernetes\n}" }, "would show every Namespace"],
    [{ corefile: ".", lameduckSeconds: 30 }, "lameduckSeconds has no effect with corefile"],
    [{ extraDirectives: "forward a 127.0.0.1" }, "forwards to 127.0.0.1, but the Pods listen on port 5353"],
    [{ extraDirectives: "forward a 127.0.0.1:5353", replaces: "kube-dns" }, "write 127.0.0.1:53"],
    ...["autoscaling", "snapshot", "upstreams", "cacheSeconds"].map((field) => [
      { [field]: null },
      `missing property '${field}'`,
    ]),
    [{ replaces: "kube-dns", replicaCount: 0 }, "replicaCount is 0"],
  ])("refuses %j, and says why", ([values, message]) => {
    expect(() => template(values)).toThrow(message);
  });
});
