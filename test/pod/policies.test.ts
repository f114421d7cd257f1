import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { explained, networkPolicy, pod, service } from "./support.ts";

const NAME_LABEL = "kubernetes.io/metadata.name";
const CLIENT = {
  ...pod({ nodeName: "a" }, { namespace: "shop", labels: { app: "cart" } }),
  status: { podIP: "10.244.1.5" },
};
const both = (port, more) => ["UDP", "TCP"].map((protocol) => ({ protocol, port, ...more }));
const dnsService = (targetPort) =>
  service("kube-dns", "kube-system", "10.96.0.10", {
    selector: { "k8s-app": "kube-dns" },
    ports: both(53, { targetPort }),
  });
const dnsPod = (name, podIP, spec) => ({
  ...pod(
    {
      nodeName: "b",
      containers: [
        {
          name: "dns",
          ports: [
            { name: "dns", containerPort: 5353, protocol: "UDP" },
            { name: "dns-tcp", containerPort: 5353 },
          ],
        },
      ],
      ...spec,
    },
    { name, namespace: "kube-system", labels: { "k8s-app": "kube-dns" } },
  ),
  status: { podIP },
});
const SYSTEM = { apiVersion: "v1", kind: "Namespace", metadata: { name: "kube-system", labels: { tier: "system" } } };
const WEB = service("web", "shop", "10.96.0.80");
const DNS = [SYSTEM, dnsService(5353), dnsPod("dns-1", "10.244.0.2"), dnsPod("dns-2", "10.244.0.3")];

const egress = (...rules) => networkPolicy("out", "shop", { policyTypes: ["Egress"], egress: rules });
const ingress = (...rules) => networkPolicy("in", "kube-system", { ingress: rules });
const inSystem = { namespaceSelector: { matchLabels: { [NAME_LABEL]: "kube-system" } } };
const expression = (key, operator, values) => ({ matchExpressions: [{ key, operator, values }] });
const lookUp = (objects, dns = DNS) =>
  explained("web", [CLIENT, WEB, ...dns, ...objects], { pod: "app", namespace: "shop" });

const OPEN = ["found"];
const CLOSED = ["failed", "network-policy"];

test.for([
  ["no rule", [egress()], CLOSED],
  ["an empty rule", [egress({})], OPEN],
  ["no policyTypes and no egress rule", [networkPolicy("out", "shop", { egress: [] })], OPEN],
  ["no policyTypes and an egress rule", [networkPolicy("out", "shop", { egress: [{ ports: both(80) }] })], CLOSED],
  [
    "egress rules under policyTypes: Ingress",
    [networkPolicy("out", "shop", { policyTypes: ["Ingress"], egress: [{ ports: both(80) }] })],
    OPEN,
  ],
  [
    "a policy for other Pods",
    [networkPolicy("out", "shop", { podSelector: { matchLabels: { app: "db" } }, policyTypes: ["Egress"] })],
    OPEN,
  ],
  ["a policy in another namespace", [networkPolicy("out", "bank", { policyTypes: ["Egress"] })], OPEN],
  [
    "a second policy that allows it",
    [egress(), networkPolicy("dns", "shop", { egress: [{ ports: both(5353) }] })],
    OPEN,
  ],
  ["the Service's port for the Pods'", [egress({ ports: both(53) })], CLOSED],
  ["a port without a protocol", [egress({ ports: [{ port: 5353 }] })], CLOSED],
  ["UDP alone", [egress({ ports: [{ protocol: "UDP" }] })], ["found", "network-policy"]],
  ["a range", [egress({ ports: both(53, { endPort: 5353 }) })], OPEN],
  ["a range that falls short", [egress({ ports: both(53, { endPort: 5352 }) })], CLOSED],
  ["the Pods' port names", [egress({ ports: [{ protocol: "UDP", port: "dns" }, { port: "dns-tcp" }] })], OPEN],
  ["another port name", [egress({ ports: both("domain") })], CLOSED],
  ["the Namespace's name", [egress({ to: [inSystem] })], OPEN],
  [
    "a label that the Namespace lacks",
    [egress({ to: [{ namespaceSelector: { matchLabels: { name: "kube-system" } } }] })],
    CLOSED,
  ],
  ["a podSelector alone", [egress({ to: [{ podSelector: { matchLabels: { "k8s-app": "kube-dns" } } }] })], CLOSED],
  [
    "both selectors in one peer",
    [egress({ to: [{ ...inSystem, podSelector: { matchLabels: { app: "x" } } }] })],
    CLOSED,
  ],
  ["both selectors as two peers", [egress({ to: [inSystem, { podSelector: { matchLabels: { app: "x" } } }] })], OPEN],
  [
    "the peer and the port in different rules",
    [egress({ to: [inSystem], ports: both(80) }, { to: [{ podSelector: {} }], ports: both(5353) })],
    CLOSED,
  ],
  ["In", [egress({ to: [{ namespaceSelector: expression("tier", "In", ["a", "system"]) }] })], OPEN],
  ["NotIn", [egress({ to: [{ namespaceSelector: expression("tier", "NotIn", ["system"]) }] })], CLOSED],
  ["Exists", [egress({ to: [{ namespaceSelector: expression("tier", "Exists") }] })], OPEN],
  ["DoesNotExist", [egress({ to: [{ namespaceSelector: expression("tier", "DoesNotExist") }] })], CLOSED],
  ["the Pods' addresses", [egress({ to: [{ ipBlock: { cidr: "10.244.0.0/24" } }] })], OPEN],
  ["the Service's address", [egress({ to: [{ ipBlock: { cidr: "10.96.0.10/32" } }] })], CLOSED],
  [
    "an exception for all of them",
    [egress({ to: [{ ipBlock: { cidr: "0.0.0.0/0", except: ["10.0.0.0/8"] } }] })],
    CLOSED,
  ],
  [
    "an exception for one",
    [egress({ to: [{ ipBlock: { cidr: "0.0.0.0/0", except: ["10.244.0.3/32"] } }] })],
    ["unknown", "network-policy"],
  ],
  ["DNS Pods that let nobody in", [ingress()], CLOSED],
  ["DNS Pods that let in their own namespace", [ingress({ from: [{ podSelector: {} }] })], CLOSED],
  ["DNS Pods that let in every namespace", [ingress({ from: [{ namespaceSelector: {} }], ports: both(5353) })], OPEN],
  ["both ends closed", [egress(), ingress()], [...CLOSED, "network-policy"]],
  ["egress from hostNetwork", [egress(), onHost("a")], OPEN],
  ["hostNetwork, which no selector sees", [ingress({ from: [{ namespaceSelector: {} }] }), onHost("a")], CLOSED],
  ["hostNetwork on the DNS Pods' node", [ingress(), onHost("b")], OPEN],
])("%s", async ([, objects, ids]) => {
  expect(await lookUp(objects)).toMatchObject({ ids, warnings: [] });
});

function onHost(nodeName) {
  return { ...CLIENT, spec: { ...CLIENT.spec, nodeName, hostNetwork: true, dnsPolicy: "ClusterFirstWithHostNet" } };
}

test.for([
  ["egress", egress, DNS],
  ["ingress", ingress, DNS],
  [
    "egress to DNS Pods on their node's network",
    egress,
    [dnsService(53), dnsPod("dns", "192.0.2.7", { hostNetwork: true })],
  ],
  ["egress to a DNS that is not in the manifests", egress, []],
])("the rule that is advised for %s opens the way", async ([, policy, dns]) => {
  const { verdicts } = await lookUp([policy()], dns);
  expect(verdicts[1].text).toContain(`NetworkPolicy "${policy().metadata.name}"`);
  expect((await lookUp([policy(...parse(verdicts[1].yaml))], dns)).ids).toEqual(OPEN);
});

test("a closed TCP port fails an answer that needs it", async () => {
  const client = { ...CLIENT, spec: { ...CLIENT.spec, dnsConfig: { options: [{ name: "use-vc" }] } } };
  expect((await lookUp([client, egress({ ports: [{ protocol: "UDP" }] })])).ids).toEqual(CLOSED);
});

test("a closed way to a second nameserver is told, and fails nothing", async () => {
  const client = { ...CLIENT, spec: { ...CLIENT.spec, dnsConfig: { nameservers: ["192.0.2.53"] } } };
  const { ids, verdicts } = await lookUp([client, egress({ to: [inSystem] })]);
  expect(ids).toEqual(["found", "network-policy"]);
  expect(verdicts[1].yaml).toContain("cidr: 192.0.2.53/32");
});

describe("where the DNS Pods are not seen", () => {
  const allBut = (...except) => egress({ to: [{ ipBlock: { cidr: "0.0.0.0/0", except } }] });

  test.for([
    [
      "their Service's selector",
      egress({ to: [{ ...inSystem, podSelector: { matchLabels: { "k8s-app": "kube-dns" } } }] }),
      OPEN,
      0,
    ],
    [
      "another value for it",
      egress({ to: [{ ...inSystem, podSelector: { matchLabels: { "k8s-app": "dns" } } }] }),
      CLOSED,
      0,
    ],
    ["another label", egress({ to: [{ ...inSystem, podSelector: { matchLabels: { app: "dns" } } }] }), OPEN, 1],
    ["every address", allBut("169.254.0.0/16"), OPEN, 0],
    ["no private address", allBut("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"), CLOSED, 0],
    ["some private addresses", allBut("10.0.0.0/8"), OPEN, 1],
  ])("%s", async ([, policy, ids, doubts]) => {
    const report = await lookUp([policy], [dnsService(53)]);
    expect(report.ids).toEqual(ids);
    expect(report.warnings).toEqual(Array(doubts).fill(expect.stringMatching(/cannot tell.*"out"/)));
  });
});

test.for([
  [
    egress({ ports: [{ port: "53", protocol: "UDP" }] }),
    /port: "53" would be a port's name; write a number without quotes/,
  ],
  [networkPolicy("out", "shop", { policyType: ["Egress"] }), /spec.policyType: is not a known field/],
])("refuses what the API server would (%#)", async ([policy, problem]) => {
  await expect(lookUp([policy])).rejects.toThrow(problem);
});

test.for([
  { apiVersion: "projectcalico.org/v3" },
  { apiVersion: "cilium.io/v2", kind: "CiliumNetworkPolicy" },
  { kind: "NetworkPolicies" },
])("warns of a policy that it does not read: %j", async (other) => {
  const { warnings } = await lookUp([{ ...networkPolicy("out", "shop", { policyTypes: ["Egress"] }), ...other }]);
  expect(warnings).toEqual([expect.stringContaining("is not read, and may close the way to DNS")]);
});

test("a misspelt field is refused, as it would allow everything", async () => {
  await expect(lookUp([egress({ too: [inSystem] })])).rejects.toThrow(/spec.egress\[0\].too: is not a known field/);
});
