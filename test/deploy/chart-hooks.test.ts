import { expect, test } from "vitest";
import { describeWithHelm, EVERYTHING, render } from "./chart.ts";

const podOf = ({ Job }) => Job.spec.template.spec;
const flagsOf = (hook) => podOf(hook).containers[0].args.join(" ").split(" -- ")[0];

describeWithHelm("the chart's hooks", () => {
  test("try the files as the server's Pod will run them, with the same rights and no more", () => {
    const affinity = { nodeAffinity: { a: 1 }, podAntiAffinity: { b: 2 } };
    const snapshot = { volume: { hostPath: { path: "/var/lib/dns" } } };
    const { hooks, pod, container, ConfigMap, ClusterRole } = render({ ...EVERYTHING, affinity, snapshot });
    const { trial } = hooks;
    const { containers, volumes, serviceAccountName, affinity: trialAffinity, restartPolicy, ...same } = podOf(trial);
    expect(trial.ConfigMap.data).toEqual(ConfigMap.data);
    expect(trial.ClusterRole.rules).toEqual(ClusterRole.rules);
    expect(trial.ClusterRoleBinding).toMatchObject({
      roleRef: { name: trial.ClusterRole.metadata.name },
      subjects: [{ name: serviceAccountName }],
    });
    expect(trial.ServiceAccount.metadata.name).toBe(serviceAccountName);
    expect(pod).toMatchObject(same);
    expect(Object.keys(same)).toEqual(expect.arrayContaining(["securityContext", "tolerations", "initContainers"]));
    expect(trialAffinity).toEqual({ nodeAffinity: affinity.nodeAffinity });
    expect(volumes).toEqual([
      { name: "config", configMap: { name: trial.ConfigMap.metadata.name } },
      { name: "snapshot", emptyDir: {} },
      ...EVERYTHING.extraVolumes,
    ]);

    const { ports, readinessProbe, livenessProbe, args, resources, ...shared } = container;
    const requests = { ...resources.requests, cpu: "100m" };
    expect(containers).toEqual([{ ...shared, args: expect.anything(), resources: { ...resources, requests } }]);
    expect(containers[0].args.slice(-args.length - 1)).toEqual(["--", ...args]);
  });

  test.for([
    [{}, "--port 5353 --timeout 60s --ready 8181 --health 8080 --probe kubernetes.default.svc.cluster.local"],
    [
      EVERYTHING,
      "--port 53 --timeout 30s --ready 8181 --health 8080 --probe kubernetes.default.svc.k8s.example --probe git.example",
    ],
    [
      { corefile: ". {\nkubernetes in-addr.arpa set.local K8s.Example. {\nmulticluster Set.Local.\n}\n}" },
      "--port 5353 --timeout 60s --ready 8181 --health 8080 --probe kubernetes.default.svc.k8s.example",
    ],
    [{ corefile: ". {\nkubernetes a {\nnamespaces b\n}\n}" }, "--port 5353 --timeout 60s --ready 8181 --health 8080"],
    [{ corefile: ".", livenessProbe: { enabled: false } }, "--port 5353 --timeout 60s --ready 8181"],
  ])("ask of the server what the kubelet and clients will (%#)", ([values, flags]) => {
    expect(flagsOf(render(values).hooks.trial)).toBe(`trial ${flags}`);
  });

  test("make their rights before their Job, and remove them however it ends", () => {
    const { hooks } = render(EVERYTHING);
    expect(Object.keys(hooks).sort()).toEqual(["handover", "trial", "uninstall"]);
    for (const { Job, ...support } of Object.values(hooks)) {
      for (const { metadata } of Object.values(support)) {
        expect(metadata.annotations).toMatchObject({
          "helm.sh/hook": Job.metadata.annotations["helm.sh/hook"],
          "helm.sh/hook-weight": "-10",
          "helm.sh/hook-delete-policy": "before-hook-creation,hook-succeeded,hook-failed",
        });
      }
    }
  });

  test("name a Job after all that it tries, within the length of a label", () => {
    const nameFor = (values) => render({ fullnameOverride: "a".repeat(63), ...values }).hooks.trial.Job.metadata.name;
    const names = [{}, {}, { cacheSeconds: 5 }, { extraArgs: ["-quiet"] }, { rbac: { watchPods: true } }].map(nameFor);
    expect(new Set(names).size).toBe(4);
    expect(names[0]).toBe(names[1]);
    expect(names[0]).toHaveLength(63);
  });

  test("can be turned off where no Pod can run", () => {
    expect(render({ trial: { enabled: false } }).hooks).toEqual({});
  });
});
