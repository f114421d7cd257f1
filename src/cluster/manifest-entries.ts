// Checks the objects in files as the API server would have, and adds what it would have added.
import * as v from "valibot";
import { parseIp } from "../dns/ip.ts";
import { tryParseName } from "../dns/name.ts";
import { SERVICE_NAME_LABEL } from "../kube/endpoint-slices.ts";
import { SERVICE_IMPORTS } from "../kube/resources.ts";
import { type Labels, matchesSelector, parseSelector } from "../kube/selector.ts";
import type { Paced } from "../manifests/documents.ts";
import { missingKind, mistakenKind } from "../manifests/identity.ts";
import { groupOf, meantKind } from "../manifests/kinds.ts";
import { fieldError, isBuiltIn, type Manifest, validate } from "../manifests/manifest.ts";
import type { Steps } from "../scheduling/turns.ts";
import { quote } from "../text/printable.ts";
import { closest } from "../text/suggest.ts";
import { emptyTables, type IndexEntry, type Key, type Kind, namespaceOf } from "./entries.ts";
import { IMPORT_NAME_LABEL, importEntry, importSliceEntry } from "./imports.ts";
import { type ClusterObject, keyOf, serviceEntry, sliceEntry } from "./objects.ts";
import { itemAt } from "./packed.ts";
import type { Tables } from "./replacement.ts";
import type { Selection } from "./source.ts";
import { selectedNamespace, selectedPod } from "./tenancy.ts";

/** The kinds from which names are made. */
export const NAMED_KINDS = ["Namespace", "Service", "EndpointSlice"];

function text(isValid: (input: string) => boolean, what: string, advice: string) {
  return v.pipe(
    v.string(),
    v.check(isValid, ({ input }) => `${quote(input)} is not ${what}; ${advice}`),
  );
}

const list = <Item extends v.GenericSchema>(item: Item) => v.nullish(v.array(item));
const section = <Fields extends v.ObjectEntries>(fields: Fields) => v.nullish(v.object(fields));
const orEmpty = (isValid: (input: string) => boolean) => (input: string) => input === "" || isValid(input);
const isLabel = (input: string): boolean => /^[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?$/.test(input);
const isIp = (input: string): boolean => parseIp(input) !== undefined;
const isDomain = (input: string): boolean => /^[\w.:-]+$/.test(input) && tryParseName(input) !== undefined;

const LABEL_ADVICE = "use up to 63 lower-case letters, digits and dashes";
const IP_ADVICE = 'write one like "10.96.0.10" or "fd00::10"';
const LABEL = text(isLabel, "a DNS label", LABEL_ADVICE);
const OPTIONAL_LABEL = v.nullish(text(orEmpty(isLabel), "a DNS label", LABEL_ADVICE));
const DOMAIN = text(isDomain, "a domain name", 'write one like "db.example.com"');
const NAME = text((input) => /^[a-z\d.-]{1,253}$/.test(input), "a name", "use lower-case letters, digits, - and .");
const IP = text(isIp, "an IP address", IP_ADVICE);
const OPTIONAL_IP = v.nullish(text(orEmpty(isIp), "an IP address", IP_ADVICE));
const CLUSTER_IP = text((input) => input === "None" || orEmpty(isIp)(input), 'an IP address or "None"', IP_ADVICE);
const PORT_NUMBER = v.pipe(
  v.number(),
  v.check((port) => Number.isInteger(port) && port >= 1 && port <= 0xffff, "is not a port; use 1 to 65535"),
);
const PORT = { name: OPTIONAL_LABEL, protocol: v.nullish(v.picklist(["TCP", "UDP", "SCTP"])) };
const LABELS = v.nullish(v.record(v.string(), v.string()));

function metadata(name: typeof LABEL) {
  const namespace = v.pipe(
    v.optional(OPTIONAL_LABEL, ""),
    v.transform((given) => given || "default"),
  );
  return v.object({ name, namespace, labels: LABELS, deletionTimestamp: v.optional(v.unknown()) });
}

const NAMESPACE = v.object({ metadata: v.object({ name: LABEL, labels: LABELS }) });

const SERVICE = v.object({
  metadata: metadata(LABEL),
  spec: v.object({
    type: v.nullish(v.picklist(["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"])),
    clusterIP: v.nullish(CLUSTER_IP),
    clusterIPs: list(CLUSTER_IP),
    externalName: v.nullish(DOMAIN),
    externalIPs: list(IP),
    ports: list(v.object({ ...PORT, port: PORT_NUMBER })),
  }),
  status: section({
    loadBalancer: section({ ingress: list(v.object({ ip: OPTIONAL_IP, hostname: v.nullish(DOMAIN) })) }),
  }),
});

const IMPORT = v.object({
  metadata: metadata(LABEL),
  spec: v.object({
    type: v.nullish(v.picklist(["ClusterSetIP", "Headless"])),
    ips: list(IP),
    ports: list(v.object({ ...PORT, port: PORT_NUMBER })),
  }),
});

const SLICE = v.object({
  metadata: metadata(NAME),
  addressType: v.nullish(v.string()),
  ports: list(v.object({ ...PORT, port: v.nullish(PORT_NUMBER) })),
  // Each is checked in a step of its own.
  endpoints: list(v.unknown()),
});

const endpointWith = (address: typeof IP) =>
  v.object({
    addresses: v.array(address),
    conditions: section({ ready: v.nullish(v.boolean()) }),
    hostname: OPTIONAL_LABEL,
    targetRef: section({ name: v.nullish(v.string()) }),
    zone: v.nullish(v.string()),
  });
const ENDPOINT = endpointWith(IP);
const FQDN_ENDPOINT = endpointWith(DOMAIN);

const POD = v.object({
  metadata: metadata(NAME),
  spec: section({ hostNetwork: v.nullish(v.boolean()) }),
  status: section({ phase: v.nullish(v.string()), podIP: OPTIONAL_IP, podIPs: list(v.object({ ip: OPTIONAL_IP })) }),
});

/** An object of a file. Even without an entry it hides an earlier object of the same name. */
export interface Candidate {
  readonly kind: Kind;
  readonly key: Key;
  readonly entry: IndexEntry | undefined;
}

interface CheckedObject {
  readonly kind: Kind;
  readonly metadata: ClusterObject["metadata"];
  readonly entry: IndexEntry | undefined;
}

type Warn = (text: string) => void;

/** Throws an InputError with file, line and field. Objects of other kinds are passed over. */
export function* candidatesOf(
  manifests: readonly Manifest[] | Paced<Manifest>,
  selection: Selection,
  warn: Warn,
): Steps<Candidate[]> {
  const select = selectorOf(selection);
  const candidates: Candidate[] = [];
  let legacyWarning: string | undefined;
  for (const manifest of manifests) {
    yield;
    if (manifest && selection.imports && isImport(manifest)) candidates.push(select(checkImport(manifest, warn)));
    if (!manifest || !isBuiltIn(manifest)) continue;
    if (manifest.kind === "Endpoints" && selection.endpoints) {
      legacyWarning ??= fieldError(manifest, ["kind"], "is not read; write an EndpointSlice in its place").message;
    }
    for (const object of yield* check(manifest, selection, warn)) candidates.push(select(object));
  }
  if (legacyWarning && !candidates.some(({ kind }) => kind === "slice")) warn(legacyWarning);
  return candidates;
}

function selectorOf({ labels, namespaceLabels }: Selection): (object: CheckedObject) => Candidate {
  const [selector, namespaceSelector] = [parseSelector(labels), parseSelector(namespaceLabels)];
  return ({ kind, metadata, entry }) => {
    const isSelected = matchesSelector(kind === "namespace" ? namespaceSelector : selector, metadata.labels ?? {});
    return { kind, key: entry?.key ?? keyOf({ metadata }), entry: isSelected ? entry : undefined };
  };
}

function* check(manifest: Manifest, selection: Selection, warn: Warn): Steps<CheckedObject[]> {
  const { kind, object } = manifest;
  if (kind === "Namespace") return [namespaceObject(validate(manifest, NAMESPACE).metadata, selection)];
  if (kind === "Service") return [checkService(manifest, warn)];
  if (kind === "EndpointSlice" && selection.endpoints) return yield* checkSlice(manifest, selection, warn);
  // A Pod that was never scheduled, perhaps with only a `generateName`, has no address to index.
  if (kind === "Pod" && selection.pods && object.status) {
    const pod = validate(manifest, POD);
    return [{ kind: "pod", metadata: pod.metadata, entry: selectedPod(pod, selection) }];
  }
  refuseMistakenKind(manifest);
  return [];
}

/** A slice may belong both to a Service and to an import. */
function* checkSlice(manifest: Manifest, { podNames, imports }: Selection, warn: Warn): Steps<CheckedObject[]> {
  const slice = validate(manifest, SLICE);
  const schema = slice.addressType === "FQDN" ? FQDN_ENDPOINT : ENDPOINT;
  const endpoints = [];
  for (const at of slice.endpoints?.keys() ?? []) {
    endpoints.push(validate(manifest, schema, ["endpoints", at]));
    yield;
  }
  const label = (key: string) => validate(manifest, OPTIONAL_LABEL, ["metadata", "labels", key]);
  if (imports) label(IMPORT_NAME_LABEL);
  if (!label(SERVICE_NAME_LABEL) && !slice.metadata.labels?.[IMPORT_NAME_LABEL]) {
    const problem = `has no ${SERVICE_NAME_LABEL}, so the slice belongs to no Service; add it`;
    warn(fieldError(manifest, ["metadata", "labels"], problem).message);
  }
  const { metadata } = slice;
  const whole = { ...slice, endpoints };
  const ofService: CheckedObject = { kind: "slice", metadata, entry: sliceEntry(whole, podNames) };
  return imports
    ? [ofService, { kind: "import-slice", metadata, entry: importSliceEntry(whole, podNames) }]
    : [ofService];
}

/** Also with a slip in its kind. Other groups have kinds of this name too. */
export function isImport({ kind, apiVersion }: Manifest): boolean {
  if (groupOf(apiVersion) !== groupOf(SERVICE_IMPORTS.apiVersion)) return false;
  return meantKind(kind, [SERVICE_IMPORTS.kind, "ServiceExport"]) === SERVICE_IMPORTS.kind;
}

function checkImport(manifest: Manifest, warn: Warn): CheckedObject {
  if (manifest.kind !== SERVICE_IMPORTS.kind) throw mistakenKind(manifest, SERVICE_IMPORTS.kind);
  const object = validate(manifest, IMPORT);
  const entry = importEntry(object);
  if (!entry)
    warn(fieldError(manifest, ["spec", "ports"], "is missing, so the name does not exist; add a port").message);
  else if (entry.type === "cluster-ip" && entry.clusterIps === "") {
    warn(fieldError(manifest, ["spec", "ips"], "is missing, so the name has no address; add it").message);
  }
  return { kind: "import", metadata: object.metadata, entry };
}

/** To pass over such an object would be to deny its names. */
function refuseMistakenKind(manifest: Manifest): void {
  const { kind, apiVersion, name, object } = manifest;
  if (!kind && apiVersion && (name || "items" in object)) throw missingKind(manifest);
  const meant = closest(kind, NAMED_KINDS);
  if (meant && meant !== kind) throw mistakenKind(manifest, meant);
}

function namespaceObject(
  { name, labels }: { name: string; labels?: Labels | null },
  selection: Selection,
): CheckedObject {
  const metadata = { name, labels: { ...labels, "kubernetes.io/metadata.name": name } };
  return { kind: "namespace", metadata, entry: selectedNamespace({ metadata }, selection) };
}

function checkService(manifest: Manifest, warn: Warn): CheckedObject {
  const service = validate(manifest, SERVICE);
  const entry = serviceEntry(service);
  if (entry.type === "external-name") validate(manifest, DOMAIN, ["spec", "externalName"]);
  if (entry.type === "cluster-ip" && entry.clusterIps === "") {
    warn(fieldError(manifest, ["spec", "clusterIP"], "is missing, so the name has no address; add it").message);
  }
  return { kind: "service", metadata: service.metadata, entry };
}

/** As with `kubectl apply`, the last of two objects with one name counts. A Namespace that is used need not be listed. */
export function* selectEntries(files: readonly (readonly Candidate[])[], selection: Selection): Steps<Tables> {
  const select = selectorOf(selection);
  const tables = emptyTables();
  const namespaces = new Set<Key>();
  const take = ({ kind, key, entry }: Candidate): void => {
    if (entry) tables[kind].set(key, entry);
    else tables[kind].delete(key);
    if (kind === "namespace") namespaces.add(key);
  };
  for (const candidates of files) {
    for (const candidate of candidates) {
      take(candidate);
      const namespace = namespaceOf(candidate.key);
      if (namespace && !namespaces.has(namespace))
        take(select(namespaceObject({ name: itemAt(namespace, 0) }, selection)));
      yield;
    }
  }
  return tables;
}
