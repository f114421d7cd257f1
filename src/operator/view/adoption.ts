import type { Informer } from "../../controller/informer.ts";
import { type EndpointSlice, readyPods, slicesOf } from "../../kube/endpoint-slices.ts";
import { CONFIG_MAPS, DAEMON_SETS, ENDPOINT_SLICES, type KubeObject, PODS, SERVICES } from "../../kube/resources.ts";
import { formatSelector } from "../../kube/selector.ts";
import { messageOf } from "../../text/printable.ts";
import type { AdoptionState } from "../cluster-state.ts";
import { ADOPTED_NAME, ADOPTED_POD_LABELS } from "../names.ts";
import * as api from "../resources.ts";
import { podFacts } from "./pod-facts.ts";
import { type Inform, whole } from "./watching.ts";

/** As the DaemonSet controller names them. An endpoint may be seen before its Pod is. */
const ADOPTED_POD_NAME = new RegExp(`^${ADOPTED_NAME}-[a-z\\d]{5}$`);

/** Holds, for each slice of the Service, its ready Pods. */
export function endpointsInformer(
  inform: Inform,
  { namespace, name }: api.ServiceReference,
): Informer<EndpointSlice, string[]> {
  return inform(ENDPOINT_SLICES, { namespace, labelSelector: slicesOf(name) }, (slice: EndpointSlice) =>
    readyPods([slice]),
  );
}

export function adoptionInformers(inform: Inform, reference: api.ServiceReference) {
  const { namespace } = reference;
  const ours = { namespace, name: ADOPTED_NAME };
  return {
    services: inform(SERVICES, reference, whole<api.Service>),
    slices: endpointsInformer(inform, reference),
    accounts: inform(api.SERVICE_ACCOUNTS, ours, whole<KubeObject>),
    configMaps: inform(CONFIG_MAPS, ours, whole<api.ConfigMap>),
    daemonSets: inform(DAEMON_SETS, ours, whole<api.DaemonSet>),
    pods: inform(PODS, { namespace, labelSelector: formatSelector(ADOPTED_POD_LABELS) }, podFacts),
  };
}

export function adoptionState(
  reference: api.ServiceReference,
  informers: ReturnType<typeof adoptionInformers>,
): AdoptionState {
  const unread = Object.values(informers).find(({ isSynced }) => !isSynced);
  const ready = [...new Set(informers.slices.all().flat())];
  const ours = ready.filter((name) => ADOPTED_POD_NAME.test(name)).length;
  return {
    reference,
    unreadable: unread && messageOf(unread.failure),
    service: informers.services.get(reference),
    endpoints: { ours, others: ready.length - ours },
    account: informers.accounts.all()[0],
    configMap: informers.configMaps.all()[0],
    daemonSet: informers.daemonSets.all()[0],
    pods: informers.pods.all(),
  };
}
