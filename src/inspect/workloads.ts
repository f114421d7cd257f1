import type { KubeClient } from "../kube/client.ts";
import { Limiter } from "../kube/limiter.ts";
import type { Resource } from "../kube/resources.ts";
import { controllerOf, type OwnedObject, type Owner } from "./pod.ts";
import type { KnownPod } from "./pod-directory.ts";

/** The controllers of Pods that usually have a controller themselves. */
const OWNED_CONTROLLERS: readonly Resource[] = [
  { apiVersion: "apps/v1", kind: "ReplicaSet", plural: "replicasets" },
  { apiVersion: "batch/v1", kind: "Job", plural: "jobs" },
];
/** A CronJob names each Job for its minute since 1970. */
const SCHEDULED_JOB = /^(.+)-\d{8}$/;
const MAX_AT_ONCE = 16;

/** Finds what runs a Pod. It asks the API server only where the Pod does not tell, and for each controller once. */
export class Workloads {
  readonly #limiter = new Limiter({ maxInFlight: MAX_AT_ONCE });
  readonly #found = new Map<string, Promise<Owner>>();

  constructor(private readonly client: KubeClient) {}

  async of({ namespace, name, controller, templateHash }: KnownPod): Promise<Owner> {
    if (!controller) return { kind: "Pod", name };
    if (controller.kind === "ReplicaSet" && templateHash && controller.name.endsWith(`-${templateHash}`)) {
      return { kind: "Deployment", name: controller.name.slice(0, -templateHash.length - 1) };
    }
    const resource = OWNED_CONTROLLERS.find(({ kind }) => kind === controller.kind);
    if (!resource) return controller;
    const key = `${controller.kind}/${namespace}/${controller.name}`;
    const workload = this.#found.get(key) ?? this.#ownerOf(resource, namespace, controller);
    this.#found.set(key, workload);
    return workload;
  }

  async #ownerOf(resource: Resource, namespace: string, controller: Owner): Promise<Owner> {
    await this.#limiter.enter(undefined);
    try {
      return controllerOf(await this.client.get<OwnedObject>(resource, { ...controller, namespace })) ?? controller;
    } catch {
      // It is gone, or not ours to read.
      const name = controller.kind === "Job" && SCHEDULED_JOB.exec(controller.name)?.[1];
      return name ? { kind: "CronJob", name } : controller;
    } finally {
      this.#limiter.leave();
    }
  }
}
