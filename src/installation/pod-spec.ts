// The fields of a workload that decide which Corefile a server reads, and how Kubernetes treats the server.
// To Kubernetes a null is an absent field, and templates often leave one.

import * as v from "valibot";
import { listOf } from "../manifests/manifest.ts";

const text = v.nullish(v.string(), "");
const flag = v.nullish(v.boolean(), false);
const strings = listOf(v.string());

const items = listOf(v.object({ key: v.string(), path: v.string() }));
const configMap = v.nullish(v.object({ name: text, items, optional: flag }));

const exec = v.nullish(v.object({ command: strings }));
const hook = v.nullish(v.object({ exec, sleep: v.nullish(v.object({ seconds: v.number() })) }));
const socket = v.object({ port: v.union([v.number(), v.string()]), host: text });
const probe = v.object({
  exec,
  httpGet: v.nullish(v.object({ ...socket.entries, path: v.nullish(v.string(), "/"), scheme: text })),
  tcpSocket: v.nullish(socket),
  grpc: v.nullish(socket),
});

const variable = v.object({
  name: v.string(),
  value: text,
  valueFrom: v.nullish(
    v.object({ configMapKeyRef: v.nullish(v.object({ name: text, key: v.string(), optional: flag })) }),
  ),
});

const port = v.object({
  name: text,
  containerPort: v.number(),
  hostPort: v.nullish(v.number(), 0),
  protocol: v.nullish(v.string(), "TCP"),
});

const container = v.object({
  name: text,
  image: text,
  command: strings,
  args: strings,
  workingDir: v.nullish(v.string(), "/"),
  env: listOf(variable),
  envFrom: listOf(v.object({ prefix: text, configMapRef: v.nullish(v.object({ name: text })) })),
  ports: listOf(port),
  volumeMounts: listOf(
    v.object({ name: v.string(), mountPath: v.string(), subPath: text, subPathExpr: text, readOnly: flag }),
  ),
  startupProbe: v.nullish(probe),
  livenessProbe: v.nullish(probe),
  readinessProbe: v.nullish(probe),
  lifecycle: v.nullish(v.object({ postStart: hook, preStop: hook }), {}),
  securityContext: v.nullish(
    v.object({
      privileged: flag,
      readOnlyRootFilesystem: flag,
      capabilities: v.nullish(v.object({ add: strings, drop: strings }), {}),
    }),
    {},
  ),
});

const volume = v.object({
  name: v.string(),
  configMap,
  projected: v.nullish(v.object({ sources: listOf(v.object({ configMap })) })),
});

export const POD_SPEC = v.object({
  initContainers: listOf(container),
  containers: listOf(container),
  volumes: listOf(volume),
  hostAliases: listOf(v.object({ hostnames: strings })),
  terminationGracePeriodSeconds: v.nullish(v.number(), 30),
  serviceAccountName: text,
  /** The old name of the field above. */
  serviceAccount: text,
  automountServiceAccountToken: v.nullish(v.boolean()),
  securityContext: v.nullish(v.object({ sysctls: listOf(v.object({ name: v.string(), value: v.string() })) }), {}),
});

export type PodSpec = v.InferOutput<typeof POD_SPEC>;
export type Container = v.InferOutput<typeof container>;
export type Probe = v.InferOutput<typeof probe>;
export type Volume = v.InferOutput<typeof volume>;
