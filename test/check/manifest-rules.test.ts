// The rules that read manifests.
import { describe, expect, test } from "vitest";
import { BUILT_IN_PLUGINS } from "../../src/plugins/index.ts";
import {
  block,
  bothProtocols,
  CONF,
  check,
  configMap,
  deployment,
  dnsService,
  MOUNT,
  object,
  VOLUME,
} from "./checking.ts";

const WHOAMI = block("whoami");
const KUBERNETES = block("kubernetes cluster.local");
const SOA = "@ 60 IN SOA ns admin 1 2 3 4 5\n";
const ZONE = block("file /etc/coredns/db", "example.org");
const MANIFESTS = block("kubernetes a {;manifests /etc/coredns/m;}");
const SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: ";

const server = (container, pod, corefile = WHOAMI) => [configMap(corefile), deployment(container, pod)];
const withFiles = (corefile, files, container) => [configMap(corefile, files), deployment(container)];
const behind = (ports, corefile = WHOAMI, container = {}) => [...server(container, {}, corefile), dnsService(ports)];
const withItems = (keys, more = {}) => ({
  volumes: [
    { name: "config", configMap: { name: "coredns", items: keys.map((key) => ({ key, path: key })), ...more } },
  ],
});
const memory = (limit) => ({ resources: { limits: { memory: limit } } });
const capabilities = (add) => ({ securityContext: { capabilities: { drop: ["ALL"], add } } });

const probing = (livenessProbe, body = "health;whoami", sidecars = []) => [
  configMap(block(body)),
  deployment({ livenessProbe }, {}, sidecars),
];
const HEALTH = { path: "/health", port: 8080 };
const withVolume = (corefile, source, container = {}) =>
  server(
    { volumeMounts: [MOUNT, { name: "more", mountPath: "/more" }], ...container },
    { volumes: [VOLUME, { name: "more", ...source }] },
    corefile,
  );
const draining = (seconds) =>
  server({ lifecycle: { preStop: { sleep: { seconds } } } }, {}, block("health {;lameduck 20s;}"));
const drainingTooLong = (container) => server(container, {}, block("health {;lameduck 1m;}"));
const READER = { name: "reader", image: "tools", command: ["/watch", ...CONF], volumeMounts: [MOUNT] };

const CORE = { apiGroups: [""], resources: ["services", "namespaces"], verbs: ["list", "watch"] };
const SLICES = { apiGroups: ["discovery.k8s.io"], resources: ["endpointslices"], verbs: ["list", "watch"] };
const ACCOUNT = { kind: "ServiceAccount", name: "resolver", namespace: "kube-system" };
const binding = (subject = ACCOUNT, kind = "ClusterRoleBinding", role = "reader") =>
  object(kind, `${role}s`, { roleRef: { kind: "ClusterRole", name: role }, subjects: [subject] });
const withRules = (rules, bound = binding(), corefile = KUBERNETES) => [
  ...server({}, {}, corefile),
  object("ClusterRole", "reader", { rules }),
  bound,
];

const aggregated = (own, ofPart) => [
  ...server({}, {}, KUBERNETES),
  object("ClusterRole", "reader", {
    rules: own,
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: "b" } }] },
  }),
  object("ClusterRole", "part", { metadata: { name: "part", labels: { a: "b" } }, rules: ofPart }),
  object("ClusterRole", "unrelated", { rules: [SLICES] }),
  binding(),
];
const unbound = (rules) => [...server({}, {}, KUBERNETES), object("ClusterRole", "system:coredns", { rules })];

const service = (name, spec, namespace = "shop") => object("Service", name, { spec }, namespace);
const STATEFUL_SET = object("StatefulSet", "db", { spec: { serviceName: "db", template: { spec: {} } } }, "shop");
const pod = (container, spec = { dnsPolicy: "Default" }) =>
  object("Pod", "web", { spec: { ...spec, containers: [{ name: "web", ...container }] } }, "shop");
const settings = (data) => object("ConfigMap", "settings", { data }, "shop");
const ENV_FROM = { envFrom: [{ configMapRef: { name: "settings" } }] };
const DB = service("db", { ports: [{ port: 5432 }] });

function selecting(matchLabels) {
  const [map, workload] = server();
  return [map, { ...workload, spec: { ...workload.spec, selector: { matchLabels } } }];
}
const labelled = (version) => object("ConfigMap", "a", { metadata: { name: "a", labels: { version } } });

// For each rule: what raises it and nothing else, with the line that it points at and some of its words; and what is sound.
const RULES = {
  "data-file": {
    fires: {
      "a bad record": [withFiles(ZONE, { db: `${SOA}www A 192.0.2.300\n` }), "www A", "192.0.2.300", "error"],
      "no SOA, and no workload": [[configMap(ZONE, { db: "www 60 A 192.0.2.1\n" })], "www 60", "SOA", "error"],
      "an included file": [withFiles(ZONE, { db: `${SOA}$INCLUDE more\n`, more: "a MX b\n" }), "a MX", '"b"', "error"],
      "binary data": [
        [{ ...configMap(ZONE), binaryData: { db: btoa(`${SOA}a A b\n`) } }],
        "db:",
        "line 2 of db",
        "error",
      ],
      "a zone of auto, below root": [
        withFiles(block("root /etc;auto {;directory coredns;}"), { "db.example": `${SOA}a A b\n` }),
        "a A b",
        '"b"',
        "error",
      ],
      "a folder without zones": [withFiles(block("auto {;directory /etc/coredns;}")), "directory", "db.ZONE"],
      "a zone that may yet come": [withFiles(ZONE), "file", "SERVFAIL"],
      "one that may not": [withFiles(block("file /etc/coredns/db {;reload 0;}")), "file", "not start", "error"],
      "a relative path": [withFiles(block("file db"), { db: SOA }), "file db", "write /etc/coredns/db"],
      "a bad line of hosts": [
        withFiles(block("hosts /etc/coredns/h"), { h: "192.0.2.1 a\n192.0.2 b\n" }),
        "192.0.2 b",
        "skips",
      ],
      "only bad lines": [withFiles(block("hosts /etc/coredns/h"), { h: "a 192.0.2.1\n" }), "a 192", "skips", "error"],
      weights: [
        withFiles(block("loadbalance weighted /etc/coredns/w"), { w: "a\n192.0.2.1 0\n" }),
        "192.0.2.1 0",
        "range",
        "error",
      ],
      "a CA that is no PEM": [
        withFiles(block("forward . tls://dns.example {;tls /etc/coredns/ca;}"), { ca: "hello\n" }),
        "tls /etc",
        "no usable certificate",
        "error",
      ],
      "a web configuration": [
        withFiles(block("prometheus {;tls /etc/coredns/web;}"), { web: "basic_auth_users: {}\n" }),
        "tls /etc",
        "basic_auth_users",
        "error",
      ],
      "a kubeconfig": [
        withFiles(block("kubernetes a {;kubeconfig /etc/coredns/k;}")),
        "kubeconfig",
        "not start",
        "error",
      ],
      "a certificate outside all volumes": [
        withFiles(block("forward . tls://a.example {;tls /ca;}")),
        "tls /ca",
        "mount",
      ],
      "a zone beside an unseen import": [
        withFiles(`${ZONE}import /more/a.conf`, { db: `${SOA}a A b\n` }),
        "a A b",
        '"b"',
        "error",
      ],
      "a kubeconfig that is no YAML": [
        withFiles(block("kubernetes a {;kubeconfig /etc/coredns/k;}"), { k: "a: [\n" }),
        "kubeconfig",
        "YAML",
        "error",
      ],
      "no manifests": [withFiles(MANIFESTS), "manifests", "not start", "error"],
      "a bad Service in manifests": [
        withFiles(MANIFESTS, { m: `${SERVICE}{ports: 5}` }),
        "manifests",
        "a list",
        "error",
      ],
      "a search list": [withFiles(block("autopath /etc/coredns/search")), "autopath", "not start", "error"],
      "a key log in a ConfigMap": [
        withVolume(block("tls /more/a /more/b {;keylog /etc/coredns/log;}", "tls://."), { secret: {} }),
        "keylog",
        "written",
        "error",
      ],
    },
    quiet: {
      "a sound zone": withFiles(ZONE, { db: `${SOA}$INCLUDE more\n`, more: "www A 192.0.2.1\n", unused: "?" }),
      "a zone that only the Pod has": withFiles(block("file /zones/db")),
      "an include that only the Pod has": withFiles(ZONE, { db: `${SOA}$INCLUDE /zones/more\n` }),
      "sound manifests": withFiles(MANIFESTS, { m: `${SERVICE}{clusterIP: None}` }),
      "a certificate in a Secret": withVolume(block("tls /more/a /more/b", "tls://."), { secret: {} }),
      "a workload that was not supplied": [configMap(ZONE)],
      "hosts without its file, beside entries": withFiles(block("hosts /etc/coredns/none {;192.0.2.1 a.example;}")),
    },
  },
  "probe-unserved": {
    severity: "error",
    fires: {
      "a TCP port without a listener": [probing({ tcpSocket: { port: 8081 } }), "8081", "nothing listens"],
      "another path": [probing({ httpGet: { ...HEALTH, path: "/healthz" } }), "/healthz", "nothing serves"],
      "metrics without prometheus": [
        probing({ httpGet: { path: "/metrics", port: 9153 } }),
        "9153",
        "prometheus :9153",
      ],
      TLS: [probing({ httpGet: { ...HEALTH, scheme: "HTTPS" } }), "HTTPS", "scheme: HTTP"],
      gRPC: [probing({ grpc: { port: 8080 } }), "8080", "gRPC"],
      "another host": [
        probing({ httpGet: { ...HEALTH, host: "192.0.2.2" } }, "health 192.0.2.1:8080"),
        "8080",
        "192.0.2.1",
      ],
      "an optional import that is absent": [
        withVolume(
          block("import /more/*"),
          { configMap: { name: "a", optional: true } },
          { livenessProbe: { httpGet: HEALTH } },
        ),
        "8080",
        'add "health"',
      ],
    },
    quiet: {
      "the port of a block": probing({ tcpSocket: { port: 53 } }),
      metrics: probing({ httpGet: { path: "/metrics", port: 9153 } }, "prometheus :9153"),
      "its own host": probing({ httpGet: { ...HEALTH, host: "127.0.0.1" } }, "health localhost:8080"),
      "a sidecar's port": probing({ httpGet: HEALTH }, "whoami", [{ name: "a", ports: [{ containerPort: 8080 }] }]),
      "what a sidecar may serve": probing({ tcpSocket: { port: 15021 } }, "whoami", [{ name: "a" }]),
      "blocks that only the Pod has": [
        ...withVolume("import /more/*.conf", { emptyDir: {} }, { livenessProbe: { httpGet: HEALTH } }),
        dnsService(),
      ],
      "a line that only the Pod has": server(
        { livenessProbe: { httpGet: HEALTH }, envFrom: [{ secretRef: { name: "a" } }] },
        {},
        block("{$MORE}"),
      ),
    },
  },
  "lameduck-over-grace": {
    fires: {
      "a hook before it": [draining(10), "lameduck", "40 or more"],
      "a file named trial": [
        drainingTooLong({ command: ["portolan"], args: ["-pidfile", "trial", ...CONF] }),
        "lameduck",
        "1m",
      ],
    },
    quiet: {
      "a shorter hook": draining(9),
      "a trial": drainingTooLong({ args: ["trial", "--", ...CONF] }),
      "a trial under Node": drainingTooLong({ command: ["node", "/opt/portolan.js"], args: ["trial", "--", ...CONF] }),
    },
  },
  "forward-target": {
    fires: {
      "a mounted resolv.conf without servers": [
        withFiles(block("forward . /etc/coredns/up"), { up: "search a\n" }),
        "forward",
        "no nameserver",
        "error",
      ],
    },
    quiet: { "one with a server": withFiles(block("forward . /etc/coredns/up"), { up: "nameserver 192.0.2.1\n" }) },
  },
  "forward-loop": {
    fires: {
      "the Service's port": [
        [
          ...server({}, {}, block("forward . 10.96.0.10", ".:5353")),
          dnsService(bothProtocols(5353), { clusterIP: "10.96.0.10" }),
        ],
        "forward",
        "10.96.0.10:53",
      ],
      "a server that is its own resolver": [
        [
          ...server({}, { dnsPolicy: null }, block("forward . /etc/resolv.conf")),
          dnsService(undefined, { clusterIP: "10.96.0.10" }),
        ],
        "forward",
        "dnsPolicy: Default",
      ],
      "a variable from envFrom": [
        [
          ...server({ envFrom: [{ prefix: "DNS_", configMapRef: { name: "env" } }] }, {}, block("forward . {$DNS_UP}")),
          object("ConfigMap", "env", { data: { UP: "127.0.0.1" } }),
        ],
        "forward",
        "127.0.0.1:53",
      ],
    },
    quiet: {
      "the node's resolver": [
        ...server({}, {}, block("forward . /etc/resolv.conf")),
        dnsService(undefined, { clusterIP: "10.96.0.10" }),
      ],
      "a resolv.conf from the node": [
        configMap(block("forward . /etc/resolv.conf")),
        deployment(
          { volumeMounts: [MOUNT, { name: "node", mountPath: "/etc/resolv.conf" }] },
          { dnsPolicy: null, volumes: [VOLUME, { name: "node", hostPath: {} }] },
        ),
        dnsService(undefined, { clusterIP: "10.96.0.10" }),
      ],
      "a variable from a Secret": server({ envFrom: [{ secretRef: { name: "env" } }] }, {}, block("forward . {$UP}")),
    },
  },
  "no-effect": {
    fires: {
      "a snapshot on a read-only root": [
        server({ securityContext: { readOnlyRootFilesystem: true } }, {}, block("kubernetes a {;snapshot /var/s;}")),
        "snapshot",
        "emptyDir",
      ],
    },
    quiet: { "one on a root that can be written": server({}, {}, block("kubernetes a {;snapshot /tmp/s;}")) },
  },
  "service-ports": {
    fires: {
      "no TCP": [behind([{ port: 53, protocol: "UDP" }]), "- port: 53", "protocol: TCP, targetPort: 53"],
      "no TCP, and no workload": [[dnsService([{ port: 53, protocol: "UDP" }])], "- port: 53", "protocol: TCP"],
      "no port 53": [behind(bothProtocols(53).map((each) => ({ ...each, port: 5353 }))), "ports", "no port 53"],
      "another UDP port": [behind([...bothProtocols(53), { port: 1053, protocol: "UDP" }]), "1053", "nothing answers"],
      "HTTPS without a block": [behind([...bothProtocols(53), { port: 443 }]), "443", "nothing answers"],
      "the default protocol alone": [behind([{ port: 53 }]), "- port: 53", "protocol: UDP"],
      "a port without a block": [
        behind(bothProtocols(53), block("whoami", ".:5353")),
        "targetPort",
        "targetPort: 5353",
      ],
      "a name that no port has": [behind(bothProtocols("dns")), "targetPort", '"dns"'],
      "a name of the other protocol": [
        behind(bothProtocols("dns"), WHOAMI, { ports: [{ name: "dns", containerPort: 53, protocol: "UDP" }] }),
        "targetPort",
        "no TCP port",
      ],
      "a block on loopback": [behind(undefined, block("bind 127.0.0.1;whoami")), "targetPort", "nothing answers"],
      "a stub domain on another port": [
        behind(bothProtocols(5353), block("whoami", ".:5353") + block("whoami", "corp.example:53")),
        "corp.example",
        '":5353"',
      ],
      "a selector that fits no Pod": [
        [...server({}, {}, KUBERNETES), dnsService(undefined, { selector: { app: "other" } })],
        "selector",
        "does not select",
      ],
    },
    quiet: {
      "named ports": behind(
        ["UDP", "TCP"].map((protocol) => ({ port: 53, protocol, targetPort: protocol.toLowerCase() })),
        block("whoami", ".:1053"),
        { ports: ["UDP", "TCP"].map((protocol) => ({ name: protocol.toLowerCase(), containerPort: 1053, protocol })) },
      ),
      "a port from a flag and a variable": behind(bothProtocols(1053), WHOAMI, {
        args: [...CONF, "-dns.port=$(PORT)"],
        env: [{ name: "PORT", value: "1053" }],
      }),
      "a port that only the Pod knows": behind(bothProtocols(1053), WHOAMI, {
        args: [...CONF, "-p", "$(PORT)"],
        envFrom: [{ secretRef: { name: "env" } }],
      }),
      "a remapped port": behind(bothProtocols(5353), WHOAMI, { args: [...CONF, "-dns.remap", "53:5353"] }),
      "a Service for each protocol": [...behind([bothProtocols(53)[0]]), dnsService([bothProtocols(53)[1]], {}, "tcp")],
      "a Service for metrics": [...behind(), dnsService([{ port: 9153 }], {}, "metrics")],
      "a block that another forwards to": behind(
        undefined,
        block("forward . 127.0.0.1:5300") + block("whoami", ".:5300"),
      ),
      "a block on a second port": behind(undefined, block("whoami", ".:53 .:5353")),
      "a sidecar in front": [
        configMap(block("whoami", ".:5353")),
        deployment({}, {}, [{ name: "proxy", ports: [{ containerPort: 53 }] }]),
        dnsService(),
      ],
    },
  },
  "missing-key": {
    fires: {
      "an item": [
        server({}, withItems(["Corefile", "NodeHosts"]), block("hosts /etc/coredns/NodeHosts")),
        "NodeHosts",
        "optional",
      ],
      "a projected item": [
        server(
          {},
          {
            volumes: [
              {
                name: "config",
                projected: { sources: [{ configMap: withItems(["Corefile", "corefile"]).volumes[0].configMap }] },
              },
            ],
          },
        ),
        "key: corefile",
        '"Corefile"?',
      ],
      "a variable": [
        server({ env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "coredns", key: "absent" } } }] }),
        "valueFrom",
        '"absent"',
      ],
    },
    quiet: {
      "an optional volume": server({}, withItems(["Corefile", "NodeHosts"], { optional: true })),
      "a ConfigMap that was not supplied": [deployment({}, withItems(["Corefile"]))],
      "a volume that is not mounted": server(
        {},
        { volumes: [VOLUME, { ...withItems(["absent"]).volumes[0], name: "spare" }] },
      ),
    },
  },
  container: {
    fires: {
      "a flag of node-cache": [
        server({ args: ["-localip", "169.254.20.10", ...CONF] }),
        "-localip",
        "NodeLocal",
        "error",
      ],
      "an old flag, without the Corefile": [
        [deployment({ args: [...CONF, "--cpu=50%"] })],
        "--cpu",
        '"--cpu"',
        "error",
      ],
      "an unknown flag": [server({ args: [...CONF, "-verbose"] }), "-verbose", "-verbose", "error"],
      "a bad value": [server({ args: [...CONF, "-dns.port", "dns"] }), "-dns.port", "65535", "error"],
      "a flag and its value in one item": [[deployment({ args: [CONF.join(" ")] })], "-conf", "two items", "error"],
      "a flag that ends the server": [server({ args: [...CONF, "-plugins"] }), "-plugins", "exits", "error"],
      "CoreDNS's program": [server({ command: ["/coredns"] }), "command", '"/coredns"', "error"],
      "a shell": [server({ command: ["sh", "-c"], args: [`coredns ${CONF.join(" ")}`] }), "command", '"sh"', "error"],
      "a probe's program": [server({ livenessProbe: { exec: { command: ["dig"] } } }), "command", "restarted", "error"],
      "a hook's program": [
        server({ lifecycle: { preStop: { exec: { command: ["sleep", "5"] } } } }),
        "command",
        "lameduck",
      ],
      "a Corefile that is not mounted": [
        server({ args: ["-conf", "/etc/Corefile"] }),
        "-conf",
        "/etc/coredns/Corefile",
        "error",
      ],
      "a variable that is not set": [server({ args: [...CONF, "-p=$(DNS_PORT)"] }), "-p=", "65535", "error"],
      "a mount without a volume": [
        server({ volumeMounts: [MOUNT, { name: "confg", mountPath: "/a" }] }),
        "confg",
        '"config"?',
        "error",
      ],
      "a volume without a mount": [server({ volumeMounts: null }), "volumeMounts", "does not mount"],
      "the Service's address": [
        [...server({}, {}, block("bind 10.96.0.10")), dnsService(undefined, { clusterIP: "10.96.0.10" })],
        "bind",
        "not start",
      ],
      "no -conf": [server({ args: [] }), "args", "whoami"],
      "a module that the volume lacks": [
        server({ args: [...CONF, "-load", "/etc/coredns/a.js"] }),
        "-load",
        "a.js",
        "error",
      ],
      "too little memory": [server(memory("40Mi")), "memory", "40Mi"],
      "too little in bytes": [server(memory(64_000_000)), "memory", "64Mi"],
      "too little for the threads": [server(memory("100Mi"), {}, block("multisocket 4")), "memory", "4 threads"],
      "a low port without the right": [server(capabilities([])), "capabilities", "port 53"],
    },
    quiet: {
      "our flags": server({
        args: [...CONF, "--quiet=false", "-pidfile", "/tmp/pid", "-log-format", "json", "-p", "53"],
      }),
      "our program": server({ command: ["portolan", ...CONF], args: null, env: null }),
      "our script under Node": server({
        command: ["node", "--max-old-space-size=99", "/opt/portolan/bin/portolan.js"],
      }),
      "a program in a volume": withVolume(WHOAMI, { emptyDir: {} }, { command: ["/more/wrap", "-x"] }),
      "a trial": server({ args: ["trial", "--port", "53", "--", ...CONF] }),
      "a tool": server({ image: "portolan", args: ["check", "--strict", ...CONF] }),
      "a helper that reads the Corefile": server({
        name: "backup-coredns",
        image: "busybox",
        command: ["sh"],
        args: [],
      }),
      "a sidecar that reads the Corefile": [configMap(WHOAMI), deployment({}, {}, [READER])],
      "a copy of the Corefile": [
        ...withRules([CORE, SLICES]),
        object("Pod", "backup", {
          spec: { volumes: [VOLUME], containers: [{ ...READER, command: ["cp", "-r", "/etc/coredns", "/backup"] }] },
        }),
      ],
      "a past version": [
        ...server(),
        object("ReplicaSet", "", {
          metadata: { name: "old", ownerReferences: [{ kind: "Deployment", name: "coredns" }] },
          spec: { ...deployment({ command: ["/coredns"] }).spec, replicas: 0 },
        }),
      ],
      "the Service's address on the node": [
        ...server({}, { hostNetwork: true }, block("bind 10.96.0.10")),
        dnsService(undefined, { clusterIP: "10.96.0.10" }),
      ],
      "the working directory": server({ args: [], workingDir: "/etc/coredns" }),
      "enough memory": server(memory("0.125Gi")),
      "the capability": server(capabilities(["NET_BIND_SERVICE"])),
      "the sysctl": server(capabilities([]), {
        securityContext: { sysctls: [{ name: "net.ipv4.ip_unprivileged_port_start", value: "53" }] },
      }),
    },
  },
  "missing-permission": {
    severity: "error",
    fires: {
      "no EndpointSlices": [withRules([CORE]), "rules", '["discovery.k8s.io"], resources: [endpointslices]'],
      "no watch": [withRules([CORE, { ...SLICES, verbs: ["get", "list"] }]), "rules", "endpointslices"],
      "only some names": [withRules([CORE, { ...SLICES, resourceNames: ["a"] }]), "rules", "endpointslices"],
      "no Pods to verify": [
        withRules([CORE, SLICES], binding(), block("kubernetes a {;pods verified;}")),
        "rules",
        "[pods]",
      ],
      "a RoleBinding": [withRules([CORE, SLICES], binding(ACCOUNT, "RoleBinding")), "RoleBinding", "one Namespace"],
      "another Namespace": [
        withRules([CORE, SLICES], binding({ ...ACCOUNT, namespace: "dns" })),
        "subjects",
        "kube-system",
      ],
      "another account": [withRules([CORE, SLICES], binding({ ...ACCOUNT, name: "other" })), "subjects", "resolver"],
      "an aggregated role": [aggregated([], [CORE]), "rules", "aggregated into"],
      "a role without its binding": [unbound([CORE]), "rules", "endpointslices"],
      "a role that no binding names": [
        [...unbound([CORE, SLICES]), binding({ ...ACCOUNT, name: "other" })],
        "system:coredns",
        "write a ClusterRoleBinding",
      ],
      "an unseen import": [withRules([CORE], binding(), `${KUBERNETES}import /more/a.conf`), "rules", "endpointslices"],
      "no token": [server({}, { automountServiceAccountToken: false }, KUBERNETES), "automount", "token"],
      "no token for the account": [
        [...server({}, {}, KUBERNETES), object("ServiceAccount", "resolver", { automountServiceAccountToken: false })],
        "automount",
        "token",
      ],
    },
    quiet: {
      "all that is needed": withRules([CORE, SLICES]),
      wildcards: withRules([{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }]),
      "a new part of an aggregated role": aggregated([CORE], [SLICES]),
      "no bindings at all": unbound([CORE, SLICES]),
      noendpoints: withRules([CORE], binding(), block("kubernetes a {;noendpoints;}")),
      "other credentials": withRules([], binding(), block("kubernetes a {;endpoint http://192.0.2.1;}")),
      "a group's rights": [
        ...withRules([CORE]),
        object("ClusterRole", "slice", { rules: [SLICES] }),
        binding({ kind: "Group", name: "system:serviceaccounts:kube-system" }, undefined, "slice"),
      ],
      "a role that was not supplied": [...withRules([CORE]), binding(ACCOUNT, undefined, "view")],
      "somebody else's role": withRules([CORE], binding({ ...ACCOUNT, name: "other" })),
      "no token, and no need": server({}, { automountServiceAccountToken: false }),
    },
  },
  "external-name-address": {
    fires: Object.fromEntries(
      ["192.0.2.1", "192.0.2.1.", "2001:db8::1"].map((externalName) => [
        externalName,
        [[service("db", { type: "ExternalName", externalName })], "externalName", "EndpointSlice"],
      ]),
    ),
    quiet: { "a name": [service("db", { type: "ExternalName", externalName: "192.0.2.1.nip.example" })] },
  },
  "invalid-workload": {
    severity: "error",
    fires: { "a selector that misses the template": [selecting({ app: "other" }), "app: other", "template's labels"] },
    quiet: { "a selector that matches": selecting({ app: "dns" }) },
  },
  "invalid-object": {
    fires: {
      "a label that is a number": [[labelled(1.5)], "version: 1.5", "put it in quotes"],
      "a document that is no object": [[{ replicas: 2 }], "replicas", 'no "kind"'],
    },
    quiet: { "a label in quotes": [labelled("1.5")] },
  },
  "missing-service": {
    fires: {
      "no such Service": [[STATEFUL_SET, service("web", {})], "serviceName", 'add a Service "db"'],
      "one with an address": [[STATEFUL_SET, DB], "serviceName", "not headless"],
    },
    quiet: {
      "a headless one": [STATEFUL_SET, service("db", { clusterIP: "None" })],
      "only those of another Namespace": [STATEFUL_SET, service("db", {}, "other")],
    },
  },
  "pod-no-cluster-dns": {
    fires: {
      "a supplied Service": [[DB, pod({ args: ["--db=postgres://u@db.shop:5432/x"] })], "--db", "db.shop"],
      "one of its Pods": [
        [DB, pod({ env: [{ name: "A", value: "db-0.db.shop" }] }, { hostNetwork: true })],
        "value",
        "WithHostNet",
      ],
      "the Corefile's own domain": [
        [configMap(block("kubernetes corp.example")), pod({ args: ["db.shop.svc.corp.example"] })],
        "db.shop",
        "corp.example",
      ],
      envFrom: [[settings({ DB: "db.shop.svc" }), pod(ENV_FROM)], "configMapRef", 'ConfigMap "settings"'],
      valueFrom: [
        [
          DB,
          settings({ DB: "db.shop" }),
          pod({ env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "settings", key: "DB" } } }] }),
        ],
        "valueFrom",
        '"DB"',
      ],
    },
    quiet: {
      "a name that is no supplied Service": [
        DB,
        pod({ args: ["web.shop", "db.shop.example", "/var/db.shop", "db.shop=1"] }),
      ],
      "flags that are not looked up": [
        pod({ args: ["--service-account-issuer=https://kubernetes.default.svc", "--no-proxy", "db.shop.svc"] }),
      ],
      "a host alias": [
        pod({ args: ["db.shop.svc"] }, { hostNetwork: true, hostAliases: [{ hostnames: ["db.shop.svc"] }] }),
      ],
      "cluster DNS": [DB, settings({ DB: "db.shop.svc" }), pod({ ...ENV_FROM, args: ["db.shop"] }, {})],
      "variables that are not looked up, or replaced": [
        settings({ NO_PROXY: "db.shop.svc", DB: "db.shop.svc" }),
        pod({ ...ENV_FROM, env: [{ name: "DB", value: "192.0.2.1" }] }),
      ],
    },
  },
};

describe.for(Object.entries(RULES))("%s", ([rule, { severity: usual = "warning", fires, quiet }]) => {
  test.for(Object.entries(fires))("fires on %s", async ([, [objects, line, mention, severity = usual]]) => {
    expect((await check(objects)).findings).toMatchObject([
      { rule, severity, text: expect.stringContaining(line), says: expect.stringContaining(mention) },
    ]);
  });

  test.for(Object.entries(quiet))("is quiet on %s", async ([, objects]) => {
    expect((await check(objects)).findings).toEqual([]);
  });
});

test("names each flag that the server would refuse", async () => {
  const { findings } = await check(server({ args: ["-localip", "a", ...CONF, "-upstreamsvc", "b", "-nonesuch"] }));
  expect(findings.map(({ text }) => text)).toEqual(["- -localip", "- -upstreamsvc", "- -nonesuch"]);
});

test("a cluster IP that is a mapping is refused by name", async () => {
  const service = dnsService(bothProtocols(53), { clusterIP: { toString: 1 } });
  await expect(check([service])).rejects.toThrow(/all.yaml:\d+: .*spec.clusterIP/);
});

test("judges one of a DaemonSet's Pods for all", async () => {
  const pods = ["a", "b"].map((name) =>
    object("Pod", name, {
      metadata: { name, ownerReferences: [{ kind: "DaemonSet", name: "dns" }] },
      spec: deployment({ command: ["/coredns"] }).spec.template.spec,
    }),
  );
  expect((await check(pods)).findings).toMatchObject([{ rule: "container" }]);
});

test("lists the files and the roles that it could not see", async () => {
  const corefile = block("kubernetes a;file /zones/db example.org;hosts {;fallthrough;};forward . /etc/resolv.conf");
  const { findings, skipped } = await check([...server({}, {}, corefile), binding()]);
  expect(findings).toEqual([]);
  expect(skipped).toEqual([expect.stringContaining("/zones/db"), expect.stringContaining('ClusterRole "reader"')]);
});

describe("a workload with -load", () => {
  const loading = (body) => server({ args: [...CONF, "-load", "/plugins/mine.js"] }, {}, block(body));

  test("has its plugins' directives listed as not checked, and its slips reported", async () => {
    const { findings, skipped } = await check(loading("blocklist ads.example;forwrd . 192.0.2.1"));
    expect(findings).toMatchObject([{ severity: "error", text: "forwrd . 192.0.2.1" }]);
    expect(skipped).toEqual([expect.stringContaining("/plugins/mine.js"), expect.stringContaining('"blocklist"')]);
  });

  test("is judged whole if check has loaded them", async () => {
    const plugins = [...BUILT_IN_PLUGINS, { name: "mine", load: async () => ({ name: "mine", parse() {} }) }];
    const { findings, skipped } = await check(loading("mine;other"), { plugins, modules: ["./mine.js"] });
    expect(findings).toMatchObject([{ severity: "error", text: "other" }]);
    expect(skipped).toEqual([]);
  });
});

test.for([
  { value: "\n    .:53 {\n      whoami\n    }", isFolded: true },
  { value: ">\n    .:53 {\n    whoami\n    }", isFolded: true },
  { value: ">\n    .:53 {\n      errors\n    whoami\n    }", isFolded: true },
  { value: '".:53 {\\n\n    whoam\\n}\\n"', isFolded: false },
  { value: "|\n    .:53 { whoami }", isFolded: false },
])("asks for a | only if YAML has joined the lines: $value", async ({ value, isFolded }) => {
  const { findings } = await check([
    `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  Corefile: ${value}\n`,
  ]);
  expect(findings.map(({ fix }) => fix.includes('"|"'))).toEqual([isFolded]);
});
