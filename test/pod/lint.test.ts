import { expect, test } from "vitest";
import { podFindings } from "../../src/check/rules/pods.ts";
import { parseScopedIp } from "../../src/dns/ip.ts";
import { parseManifests } from "../../src/manifests/read.ts";
import { asText, ndots, pod, portolan, service } from "./support.ts";

function findings(spec, { others = [], node = [] } = {}) {
  return podFindings(parseManifests(asText([pod(spec), ...others]), "pod.yaml"), node.map(parseScopedIp));
}

const withArgs = (...args) => ({ containers: [{ name: "main", args }] });
const withEnv = (name, value) => ({ initContainers: [{ name: "init", env: [{ name, value }] }] });
const adding = (...nameservers) => ({ dnsConfig: { nameservers } });
const services = (count, namespace, clusterIP = "10.96.1.1") =>
  Array.from({ length: count }, (_, at) => service(`s${at}`, namespace, clusterIP));
const URL = "postgres://app@db.shop.svc.cluster.local:5432/orders";
const THREE = ["10.0.0.1", "10.0.0.2", "10.0.0.3"];

test.for([
  ["pod-no-cluster-dns", { dnsPolicy: "Default", ...withEnv("DB", URL) }, {}, "set dnsPolicy: ClusterFirst"],
  ["pod-no-cluster-dns", { hostNetwork: true, ...withArgs("--db=db.$(NS).svc:80") }, {}, "ClusterFirstWithHostNet"],
  ["pod-no-cluster-dns", { dnsPolicy: "Default", ...withArgs("sync", "trial", "--db", URL) }, {}, "db.shop.svc"],
  ["pod-no-cluster-dns", { dnsPolicy: "Default", ...withArgs("--probe", URL) }, {}, "db.shop.svc"],
  ["pod-public-nameserver", adding("10.0.0.1", "8.8.8.8"), {}, "8.8.8.8"],
  ["pod-public-nameserver", adding("2606:4700:4700::1111"), {}, "2606:4700:4700::1111"],
  ["pod-nameserver-limit", adding(...THREE), {}, "drops 10.0.0.3"],
  ["pod-nameserver-limit", { dnsPolicy: "Default", ...adding("10.1.0.1") }, { node: THREE }, "drops 10.1.0.1"],
  ["pod-ndots-too-low", { ...ndots(2), ...withArgs("tcp(db.shop.svc:3306)") }, {}, "write db.shop.svc.cluster.local"],
  ["pod-service-links", {}, { others: services(1000, "default") }, "1000 Services"],
])("%s fires (%#)", ([rule, spec, surroundings, words]) => {
  const found = findings(spec, surroundings);
  expect(found.map((finding) => finding.rule)).toEqual([rule]);
  expect(`${found[0].problem}; ${found[0].fix}`).toContain(words);
});

test.for([
  ["a Service's name under ClusterFirst", withEnv("DB", URL)],
  ["ClusterFirstWithHostNet", { hostNetwork: true, dnsPolicy: "ClusterFirstWithHostNet", ...withArgs(URL) }],
  ["NO_PROXY", { hostNetwork: true, ...withEnv("NO_PROXY", ".svc,db.shop.svc") }],
  ["a trial's probes", { dnsPolicy: "Default", ...withArgs("trial", "--probe", "a.b.svc", "--probe=c.d.svc") }],
  ["a file called .svc", { hostNetwork: true, ...withArgs("https://erp.example/Shop.Orders.svc") }],
  ["an outside name with svc in it", { hostNetwork: true, ...withArgs("api.eu.svc.example.com") }],
  ["private nameservers", adding("169.254.20.10", "fd00::53")],
  ["a public nameserver under None", { dnsPolicy: "None", ...adding("8.8.8.8") }],
  ["three nameservers of a node that was not given", { dnsPolicy: "Default", ...adding(...THREE) }],
  ["a repeat of the cluster's address", adding(...THREE), { others: [service("kube-dns", "kube-system", THREE[1])] }],
  ["enough ndots", { ...ndots(3), ...withArgs("db.shop.svc") }],
  ["a full name under low ndots", { ...ndots(1), ...withArgs(URL) }],
  ["999 Services", {}, { others: services(999, "default") }],
  ["headless Services", {}, { others: services(1000, "default", "None") }],
  ["another namespace's Services", {}, { others: services(1000, "shop") }],
  ["links that are off", { enableServiceLinks: false }, { others: services(1000, "default") }],
])("nothing fires for %s", ([, spec, surroundings]) => {
  expect(findings(spec, surroundings)).toEqual([]);
});

test("check reports the line in a workload's template", async () => {
  const cronJob = `apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          dnsConfig:
            nameservers:
              - 1.1.1.1
`;
  const { status, json } = await portolan("check -f job.yaml -o json", { "job.yaml": cronJob });
  expect(json().findings).toMatchObject([{ rule: "pod-public-nameserver", file: "job.yaml", line: 11 }]);
  expect(status).toBe(0);
});

test("check tells every invalid field, and goes on to the other workloads", async () => {
  const invalid = pod({ dnsPolicy: "default", dnsConfig: { nameservers: ["dns.example"] }, ...withEnv("PORT", 80) });
  const dns = service("kube-dns", "kube-system", "10.96.0.10", { ports: [] });
  const files = { "a.yaml": invalid, "b.yaml": [pod(adding("8.8.8.8")), dns] };
  const { status, stderr, json } = await portolan("check -f=a.yaml -f b.yaml -o=json", files);
  expect({ status, stderr }).toEqual({ status: 1, stderr: "" });
  const error = (field) => ({ severity: "error", rule: "invalid-workload", problem: expect.stringContaining(field) });
  expect(json().findings).toMatchObject([
    { ...error("spec.dnsPolicy"), fix: 'did you mean "Default"?' },
    error("spec.dnsConfig.nameservers[0]"),
    error("spec.initContainers[0].env[0].value"),
    { rule: "pod-public-nameserver", file: "b.yaml" },
  ]);
});
