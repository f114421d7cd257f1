// The fields of a workload that decide which Corefile a server reads, and how Kubernetes treats the server.
import * as v from "valibot";

const strings = v.optional(v.array(v.string()), []);
const items = v.optional(v.array(v.object({ key: v.string(), path: v.string() })));
const configMap = v.optional(v.object({ name: v.optional(v.string(), ""), items }));

const probe = v.optional(
  v.object({
    httpGet: v.optional(
      v.object({
        path: v.optional(v.string(), "/"),
        port: v.union([v.number(), v.string()]),
        host: v.optional(v.string()),
      }),
    ),
  }),
);

const variable = v.object({
  name: v.string(),
  value: v.optional(v.string(), ""),
  valueFrom: v.optional(v.object({ configMapKeyRef: v.optional(v.object({ name: v.string(), key: v.string() })) })),
});

const container = v.object({
  name: v.optional(v.string(), ""),
  image: v.optional(v.string(), ""),
  command: strings,
  args: strings,
  workingDir: v.optional(v.string(), "/"),
  env: v.optional(v.array(variable), []),
  envFrom: v.optional(v.array(v.unknown()), []),
  ports: v.optional(v.array(v.object({ name: v.optional(v.string()), containerPort: v.number() })), []),
  volumeMounts: v.optional(
    v.array(v.object({ name: v.string(), mountPath: v.string(), subPath: v.optional(v.string(), "") })),
    [],
  ),
  startupProbe: probe,
  livenessProbe: probe,
  readinessProbe: probe,
});

const volume = v.object({
  name: v.string(),
  configMap,
  projected: v.optional(v.object({ sources: v.optional(v.array(v.object({ configMap })), []) })),
});

export const POD_SPEC = v.object({
  initContainers: v.optional(v.array(container), []),
  containers: v.optional(v.array(container), []),
  volumes: v.optional(v.array(volume), []),
  terminationGracePeriodSeconds: v.optional(v.number(), 30),
});

export type PodSpec = v.InferOutput<typeof POD_SPEC>;
export type Container = v.InferOutput<typeof container>;
