import { rootCertificates } from "node:tls";

export const [CA, OTHER_CA] = rootCertificates;

export function server(changes = {}, forwardPlugin = {}) {
  const plugin = { upstreams: ["192.0.2.1"], ...forwardPlugin };
  return { name: "corp", zones: ["corp.example"], forwardPlugin: plugin, ...changes };
}

export function overTls(tls = {}) {
  return { transportConfig: { transport: "TLS", tls: { serverName: "dns.example", ...tls } } };
}

const forwarding = { policy: "RoundRobin", protocolStrategy: "TCP", ...overTls({ caBundle: { name: "corp-ca" } }) };

/** Valid beside a ConfigMap corp-ca, with every field set that is not free text and needs nothing else. */
export const FULL_SPEC = {
  servers: [server({}, forwarding)],
  upstreamResolvers: { upstreams: [{ type: "Network", address: "192.0.2.2", port: 8853 }], ...forwarding },
  nodePlacement: {
    nodeSelector: { role: "dns" },
    tolerations: [{ key: "only", operator: "Equal", value: "dns", effect: "NoExecute", tolerationSeconds: 5 }],
  },
  cache: { positiveTTL: "1m", negativeTTL: "5s" },
  resources: { requests: { cpu: "0.1" }, limits: { memory: "1024Mi" } },
  clusterDomain: "k8s.example",
  clusterTTL: "30s",
  podRecords: "Disabled",
  isolate: { enabled: false, label: "example.com/tenant", shared: ["infra"], trusted: ["192.0.2.0/24", "2001:db8::1"] },
  hosts: [{ ip: "192.0.2.9", hostnames: ["nas.corp.example"] }],
  rewrites: [{ from: "*.old.example", to: "*.corp.example" }],
  rollout: { canary: false, probes: ["www.corp.example"] },
  logLevel: "Debug",
  operatorLogLevel: "Normal",
  managementState: "Managed",
};

/** As `oc get dns.operator default -o yaml` prints a resource that has one forwarder. */
export const OPENSHIFT_EXPORT = {
  cache: { negativeTTL: "0s", positiveTTL: "0s" },
  logLevel: "Normal",
  nodePlacement: {},
  operatorLogLevel: "Normal",
  servers: [server({}, { policy: "Random", protocolStrategy: "", transportConfig: {} })],
  upstreamResolvers: {
    policy: "Sequential",
    protocolStrategy: "",
    transportConfig: { tls: { caBundle: { name: "" }, serverName: "" }, transport: "" },
    upstreams: [{ port: 53, type: "SystemResolvConf" }],
  },
};

const ENDINGS = [
  "\n",
  "\r\n    whoami",
  " {\n}\n.:5353 {\n    whoami",
  " 192.0.2.66",
  '"',
  "#",
  "{$HOME}",
  "\x1b[2J",
  "\0",
];

/** For each string in FULL_SPEC, the specs in which something that could break out of it is added to it. */
export function hostileSpecs() {
  const pathsOf = (value, path) => {
    if (typeof value === "string") return [path];
    return Object.entries(value).flatMap(([key, inner]) => pathsOf(inner, [...path, key]));
  };
  return pathsOf(FULL_SPEC, []).map((path) => {
    const steps = path.map((key, at) => {
      if (path[at - 1] === "nodeSelector") return `["${key}"]`;
      return /^\d/.test(key) ? `[${key}]` : `.${key}`;
    });
    const specs = ENDINGS.map((ending) => {
      const spec = JSON.parse(JSON.stringify(FULL_SPEC));
      path.slice(0, -1).reduce((value, key) => value[key], spec)[path.at(-1)] += ending;
      return spec;
    });
    return { field: `spec${steps.join("")}`, specs };
  });
}
