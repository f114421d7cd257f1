// The differences from CoreDNS that the docs list, and that a lookup can show. Each test is as narrow as its
// difference: one that matched too much would pass off a fault as intended.
import type { Key, ServiceEntry } from "../cluster/entries.ts";
import { pack, unpack } from "../cluster/packed.ts";
import { Flag, Rcode, RecordType } from "../dns/codes.ts";
import type { Message } from "../dns/message.ts";
import { isWithin, type LowerName, lowerName, type Name } from "../dns/name.ts";
import { hasType, isAddressType, type ResourceRecord, targetOf } from "../dns/record.ts";
import { ipOfReverseName, subnetOfReverseName } from "../dns/reverse.ts";
import { recordSet } from "./answer.ts";
import type { Question } from "./questions.ts";

/** What is known of the Corefile and the cluster. */
export interface Setup {
  /** The cluster's, without the reverse zones. */
  readonly zones: readonly LowerName[];
  readonly externalZones: readonly LowerName[];
  /** Empty if the Corefile was not found. */
  readonly plugins: ReadonlySet<string>;
  readonly services: ReadonlyMap<Key, ServiceEntry["type"]>;
  readonly hasNamespaceLabels: boolean;
  /** Under `pods verified`, the labels of dual-stack Pods' addresses after their first. */
  readonly secondAddresses: ReadonlySet<string>;
}

interface Pair extends Question {
  readonly old: Message;
  readonly now: Message;
  readonly setup: Setup;
  /** The name's labels below the cluster's zone. Undefined if it lies outside. */
  readonly labels: readonly string[] | undefined;
}

interface KnownDifference {
  readonly label: string;
  readonly meaning: string;
  matches(pair: Pair): boolean;
}

const { AAAA, ANY, CNAME, NS, PTR, SOA, TXT } = RecordType;
const EARLY_FAILURE = "early-failure";

const KNOWN: readonly KnownDifference[] = [
  {
    label: "name-exists",
    meaning: "Whether a name exists does not depend on the type asked for, and a name with names below it does.",
    matches({ name, type, old, now, labels }) {
      if (isNoData(old) && isAbsent(now)) return type === SOA && labels !== undefined;
      if (!isAbsent(old) || !isNoData(now) || !(now.flags & Flag.AA)) return false;
      if (!labels) return subnetOfReverseName(name) !== undefined && !(type === PTR && ipOfReverseName(name));
      const isBetween = labels.length === 4 && labels[3] === "svc" && /^_(tcp|udp|sctp|zone)$/.test(labels[0] ?? "");
      return isBetween || (type === TXT && labels.length <= 2);
    },
  },
  {
    label: "external-name-target",
    meaning: "An ExternalName whose target in the cluster has no address gives its CNAME, and a loop SERVFAIL.",
    matches({ type, old, now, labels, setup }) {
      if (!labels || !isAddressType(type) || !isNoData(old)) return false;
      const target = now.answer[0]?.type === CNAME && targetOf(now.answer[0]);
      if (target) return labelsInCluster(lowerName(target), setup) !== undefined;
      const isLoop = now.rcode === Rcode.SERVFAIL && Boolean(now.flags & Flag.AA);
      return isLoop && serviceAt(labels, setup) === "external-name";
    },
  },
  {
    label: "cname-alone",
    meaning: "A CNAME never stands beside other records of its name.",
    matches({ name, old, now, labels, setup }) {
      const isOurs = labels !== undefined || setup.externalZones.some((zone) => isWithin(name, zone));
      const own = ({ answer }: Message): ResourceRecord[] => answer.filter((each) => lowerName(each.name) === name);
      const before = new Set(recordSet(own(old)));
      const after = recordSet(own(now));
      return (
        isOurs &&
        hasType(own(old), CNAME) &&
        before.size > 1 &&
        after.length > 0 &&
        after.every((each) => before.has(each))
      );
    },
  },
  {
    label: "wide-service",
    meaning: "A name with more records than a message holds gives another part of them each time.",
    matches: ({ old, now, labels }) =>
      labels !== undefined && old.rcode === now.rcode && Boolean(old.flags & now.flags & Flag.TC),
  },
  {
    label: "zone-name-servers",
    meaning: "The cluster's NS records name the server that gives them, also under bind.",
    matches: ({ name, type, old, now, labels }) =>
      type === NS &&
      (labels ? labels.length === 0 : subnetOfReverseName(name) !== undefined && Boolean(now.flags & Flag.AA)) &&
      old.rcode === Rcode.NOERROR &&
      hasType(now.answer, NS),
  },
  {
    label: "pointer-without-service",
    meaning: "A PTR record is given only for a Service that exists, and that namespace_labels does not hide.",
    matches({ type, old, now, setup }) {
      const [before, after] = [old, now].map((reply) => pointersOf(reply, setup)) as [Name[], Name[]];
      const lacking = before.filter((target) => !after.includes(target));
      const isUnserved = (target: Name): boolean => {
        const labels = labelsInCluster(lowerName(target), setup) ?? [];
        // A slice may outlive its Service.
        return (
          setup.hasNamespaceLabels || (labels.length === 4 && setup.services.size > 0 && !serviceAt(labels, setup))
        );
      };
      return (
        type === PTR && lacking.length > 0 && lacking.every(isUnserved) && after.every((each) => before.includes(each))
      );
    },
  },
  {
    label: "second-pod-address",
    meaning: "Every address of a dual-stack Pod counts under pods verified.",
    matches: ({ old, now, labels, setup }) =>
      labels?.[2] === "pod" && setup.secondAddresses.has(labels[0] ?? "") && isAbsent(old) && now.answer.length > 0,
  },
  {
    label: "dns64-failure",
    meaning: "dns64 passes on a failure to look up the A records.",
    matches: ({ type, old, now, setup }) =>
      setup.plugins.has("dns64") && type === AAAA && isNoData(old) && now.rcode === Rcode.SERVFAIL,
  },
  {
    label: "minimal-refusal",
    meaning: "minimal passes on a refusal as it is.",
    matches: ({ old, now, setup }) =>
      setup.plugins.has("minimal") && old.rcode === Rcode.SERVFAIL && now.rcode === Rcode.REFUSED,
  },
  {
    label: "autopath-first-domain",
    meaning: "autopath looks up the search list's first domain as usual.",
    matches: ({ old, now, labels, setup }) =>
      setup.plugins.has("autopath") && labels?.length === 2 && old.rcode === Rcode.SERVFAIL && isNoData(now),
  },
  {
    label: "any-from-file",
    meaning: "ANY gets all the records that a zone file has for the name.",
    matches: ({ type, old, now, setup }) =>
      type === ANY &&
      (setup.plugins.has("file") || setup.plugins.has("auto")) &&
      isNoData(old) &&
      now.answer.length > 0,
  },
];

const MEANINGS = new Map([
  ...KNOWN.map(({ label, meaning }) => [label, meaning] as const),
  [EARLY_FAILURE, "A client hears SERVFAIL before its own timeout, where CoreDNS is still waiting for an upstream."],
]);

export function meaningOfKnown(label: string): string | undefined {
  return MEANINGS.get(label);
}

/** The label of the documented difference that this is, if any. */
export function knownDifference(
  question: Question,
  [old, now]: readonly [Message | undefined, Message | undefined],
  setup: Setup,
): string | undefined {
  const labels = labelsInCluster(question.name, setup);
  if (!old || !now) return !labels && now?.rcode === Rcode.SERVFAIL ? EARLY_FAILURE : undefined;
  return KNOWN.find((known) => known.matches({ ...question, old, now, setup, labels }))?.label;
}

function isAbsent({ rcode, answer }: Message): boolean {
  return rcode === Rcode.NXDOMAIN && answer.length === 0;
}

function isNoData({ rcode, answer }: Message): boolean {
  return rcode === Rcode.NOERROR && answer.length === 0;
}

function labelsInCluster(name: LowerName, { zones }: Setup): string[] | undefined {
  const zone = zones.find((each) => isWithin(name, each));
  return zone && unpack(name.slice(0, -zone.length));
}

/** The type of the Service that a name is of, or lies below. */
function serviceAt(labels: readonly string[], { services }: Setup): ServiceEntry["type"] | undefined {
  return labels.at(-1) === "svc" ? services.get(pack(labels.slice(-3, -1))) : undefined;
}

/** The targets of its PTR records that lie in the cluster. */
function pointersOf({ answer }: Message, { zones }: Setup): Name[] {
  return answer
    .filter((record) => record.type === PTR && isOfZones(record, zones))
    .flatMap((each) => targetOf(each) ?? []);
}

/** Whether the record is the cluster's: its name, or for a PTR record its target, lies in one of the zones. */
export function isOfZones(record: ResourceRecord, zones: readonly LowerName[]): boolean {
  const name = lowerName((record.type === PTR && targetOf(record)) || record.name);
  return zones.some((zone) => isWithin(name, zone));
}
