// Rules that real clusters add to admission.
import { named } from "./cluster.ts";

/** As GKE configures its API servers. */
export const CRITICAL_PODS_NEED_QUOTA = JSON.stringify({
  apiVersion: "apiserver.config.k8s.io/v1",
  kind: "AdmissionConfiguration",
  plugins: [
    {
      name: "ResourceQuota",
      configuration: {
        apiVersion: "apiserver.config.k8s.io/v1",
        kind: "ResourceQuotaConfiguration",
        limitedResources: [
          {
            resource: "pods",
            matchScopes: [
              {
                scopeName: "PriorityClass",
                operator: "In",
                values: ["system-node-critical", "system-cluster-critical"],
              },
            ],
          },
        ],
      },
    },
  ],
});

const mutation = (kind, spec) => ({ ...named("admissionregistration.k8s.io/v1beta1", kind, "mirror"), spec });
/** Puts a mirror's image in place of a DaemonSet's. */
export const MIRRORING = [
  mutation("MutatingAdmissionPolicy", {
    matchConstraints: {
      resourceRules: [{ apiGroups: ["apps"], apiVersions: ["v1"], resources: ["daemonsets"], operations: ["UPDATE"] }],
    },
    reinvocationPolicy: "Never",
    mutations: [
      {
        patchType: "JSONPatch",
        jsonPatch: {
          expression:
            '[JSONPatch{op: "replace", path: "/spec/template/spec/containers/0/image", value: "mirror.example/portolan"}]',
        },
      },
    ],
  }),
  mutation("MutatingAdmissionPolicyBinding", { policyName: "mirror" }),
];
