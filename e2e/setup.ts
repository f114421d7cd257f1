// The workloads that all the tests look up, the client that asks, and the mock upstream.
import { apply, DNS_ADDRESS, getJson, IMAGE, kubectl, NODE, rolledOut, script } from "./cluster.ts";

const NAMESPACES = ["e2e-shop", "e2e-billing"];
const object = (apiVersion, kind, namespace, name, spec) => ({ apiVersion, kind, metadata: { namespace, name }, spec });
const service = (namespace, name, spec) => object("v1", "Service", namespace, name, spec);

function podSpec(command, more = {}) {
  const env = [{ name: "NODE_IP", valueFrom: { fieldRef: { fieldPath: "status.hostIP" } } }];
  return { terminationGracePeriodSeconds: 1, containers: [{ name: "main", image: IMAGE, command, env }], ...more };
}

export default async function setup() {
  const taken = (await getJson("services", "--all-namespaces")).items.some(
    ({ spec }) => spec.clusterIP === DNS_ADDRESS,
  );
  if (taken) throw new Error(`The cluster already has a Service at ${DNS_ADDRESS}. Use one without DNS of its own.`);

  await apply(...NAMESPACES.map((name) => object("v1", "Namespace", undefined, name)));
  await kubectl("wait", "--for=create", "-n", "e2e-shop", "serviceaccount/default");
  const idle = podSpec([NODE, "--eval", "setInterval(() => {}, 1e9)"]);
  const onNode = { hostNetwork: true, dnsPolicy: "Default", securityContext: { runAsUser: 0 } };
  const ports = [{ name: "http", port: 80 }];
  const labels = { app: "db" };
  await apply(
    object("v1", "Pod", "e2e-shop", "client", idle),
    object("v1", "Pod", "e2e-shop", "upstream", podSpec(script("upstream"), onNode)),
    service("e2e-shop", "web", { ports }),
    service("e2e-billing", "ledger", { ports }),
    service("e2e-shop", "partner", { type: "ExternalName", externalName: "partner.example" }),
    service("e2e-shop", "db", { clusterIP: "None", selector: labels, ports: [{ name: "sql", port: 5432 }] }),
    object("apps/v1", "StatefulSet", "e2e-shop", "db", {
      serviceName: "db",
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: idle },
    }),
  );
  const teardown = () => kubectl("delete", "namespace", ...NAMESPACES, "--wait=false");
  await kubectl("wait", "--for=condition=Ready", "--timeout=120s", "-n", "e2e-shop", "pod/client", "pod/upstream");
  await rolledOut("e2e-shop", "statefulset/db");

  const usesMock = "dns.getServers().join() === process.env.NODE_IP";
  if ((await kubectl("exec", "-n", "e2e-shop", "upstream", "--", NODE, "-p", usesMock)) !== "true\n") {
    await teardown();
    throw new Error(
      "The kubelet's resolv.conf must name only the node's own address, where the mock upstream listens.",
    );
  }
  return teardown;
}
