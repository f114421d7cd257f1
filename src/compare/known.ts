// The differences from CoreDNS that the docs list, and that a lookup can show. Each test is as narrow as its
// difference: one that matched too much would pass off a fault as intended.
import type { Key, ServiceEntry } from "../cluster/entries.ts";
import { pack, unpack } from "../cluster/packed.ts";
import { Flag, Rcode, RecordType } from "../dns/codes.ts";
import type { Message } from "../dns/message.ts";
import { isWithin, type LowerName, lowerName, type Name } from "../dns/name.ts";
import { hasType, isAddressType, type ResourceRecord, targetOf } from "../dns/record.ts";
import { ipOfReverseName, subnetOfReverseName } from "../dns/reverse.ts";
import { isOfZones, recordSet } from "./answer.ts";
import type { Question } from "./questions.ts";

/** What is known of the Corefile and the cluster. */
export interface Facts {
  /** The cluster's, without the reverse zones. */
  readonly zones: readonly LowerName[];
  readonly externalZones: readonly LowerName[];
  /** Whether the block that serves the name has the plugin. Never, if the Corefile was not found. */
  hasPlugin(plugin: string, name: LowerName): boolean;
  readonly services: ReadonlyMap<Key, ServiceEntry["type"]>;
  readonly hasNamespaceLabels: boolean;
  /** Those for whose Services the old server has given records. It is complete once each question has been asked. */
  readonly servedNamespaces: Set<string>;
  /** Under `pods verified`, the labels of dual-stack Pods' addresses after their first. */
  readonly secondAddresses: ReadonlySet<string>;
}

interface Pair extends Question {
  readonly old: Message;
  readonly candidate: Message;
  readonly facts: Facts;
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
    matches({ name, type, old, candidate, labels }) {
      if (isNoData(old) && isAbsent(candidate)) return type === SOA && labels !== undefined;
      if (!isAbsent(old) || !isNoData(candidate) || !(candidate.flags & Flag.AA)) return false;
      if (!labels) return subnetOfReverseName(name) !== undefined && !(type === PTR && ipOfReverseName(name));
      const isBetween = labels.length === 4 && labels[3] === "svc" && /^_(tcp|udp|sctp|zone)$/.test(labels[0] ?? "");
      return isBetween || (type === TXT && labels.length <= 2);
    },
  },
  {
    label: "external-name-target",
    meaning: "An ExternalName whose target in the cluster has no address gives its CNAME, and a loop SERVFAIL.",
    matches({ type, old, candidate, labels, facts }) {
      if (!labels || !isAddressType(type) || !isNoData(old)) return false;
      if (facts.services.size > 0 && serviceAt(labels, facts) !== "external-name") return false;
      const target = candidate.answer[0]?.type === CNAME && targetOf(candidate.answer[0]);
      if (!target) return candidate.rcode === Rcode.SERVFAIL && Boolean(candidate.flags & Flag.AA);
      return labelsInCluster(lowerName(target), facts) !== undefined && !hasType(candidate.answer, type);
    },
  },
  {
    label: "cname-alone",
    meaning: "A CNAME never stands beside other records of its name.",
    matches({ name, old, candidate, labels, facts }) {
      const isOurs = labels !== undefined || facts.externalZones.some((zone) => isWithin(name, zone));
      const own = ({ answer }: Message): ResourceRecord[] => answer.filter((each) => lowerName(each.name) === name);
      const before = new Set(recordSet(own(old)));
      const after = recordSet(own(candidate));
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
    matches: ({ old, candidate, labels }) =>
      labels !== undefined && old.rcode === candidate.rcode && Boolean(old.flags & candidate.flags & Flag.TC),
  },
  {
    label: "zone-name-servers",
    meaning: "The cluster's NS records name the server that gives them, also under bind.",
    matches: ({ name, type, old, candidate, labels, facts }) =>
      type === NS &&
      (labels ? labels.length === 0 : subnetOfReverseName(name) !== undefined && Boolean(candidate.flags & Flag.AA)) &&
      old.rcode === Rcode.NOERROR &&
      candidate.rcode === Rcode.NOERROR &&
      hasType(candidate.answer, NS) &&
      candidate.answer.every((record) => isOwnServer(targetOf(record), name, facts)),
  },
  {
    label: "pointer-without-service",
    meaning: "A PTR record is given only for a Service that exists, and that namespace_labels does not hide.",
    matches({ type, old, candidate, facts }) {
      const [before, after] = [old, candidate].map((reply) => pointersOf(reply, facts)) as [Name[], Name[]];
      const lacking = before.filter((target) => !after.includes(target));
      const isUnserved = (target: Name): boolean => {
        const labels = labelsInCluster(lowerName(target), facts) ?? [];
        const isHidden = facts.hasNamespaceLabels && !facts.servedNamespaces.has(labels.at(-2) ?? "");
        // A slice may outlive its Service.
        return isHidden || (labels.length === 4 && facts.services.size > 0 && !serviceAt(labels, facts));
      };
      return (
        type === PTR && lacking.length > 0 && lacking.every(isUnserved) && after.every((each) => before.includes(each))
      );
    },
  },
  {
    label: "second-pod-address",
    meaning: "Every address of a dual-stack Pod counts under pods verified.",
    matches: ({ old, candidate, labels, facts }) =>
      labels?.[2] === "pod" &&
      facts.secondAddresses.has(labels[0] ?? "") &&
      isAbsent(old) &&
      candidate.answer.length > 0,
  },
  {
    label: "dns64-failure",
    meaning: "dns64 passes on a failure to look up the A records.",
    matches: ({ name, type, old, candidate, facts }) =>
      facts.hasPlugin("dns64", name) && type === AAAA && isNoData(old) && candidate.rcode === Rcode.SERVFAIL,
  },
  {
    label: "minimal-refusal",
    meaning: "minimal passes on a refusal as it is.",
    matches: ({ name, old, candidate, facts }) =>
      facts.hasPlugin("minimal", name) && old.rcode === Rcode.SERVFAIL && candidate.rcode === Rcode.REFUSED,
  },
  {
    label: "autopath-first-domain",
    meaning: "autopath looks up the search list's first domain as usual.",
    matches: ({ name, old, candidate, labels, facts }) =>
      facts.hasPlugin("autopath", name) && labels?.length === 2 && old.rcode === Rcode.SERVFAIL && isNoData(candidate),
  },
  {
    label: "any-from-file",
    meaning: "ANY gets all the records that a zone file has for the name.",
    matches: ({ name, type, old, candidate, facts }) =>
      type === ANY &&
      (facts.hasPlugin("file", name) || facts.hasPlugin("auto", name)) &&
      isNoData(old) &&
      candidate.answer.length > 0,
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
  [old, candidate]: readonly [Message | undefined, Message | undefined],
  facts: Facts,
): string | undefined {
  const labels = labelsInCluster(question.name, facts);
  if (!old || !candidate) return !labels && candidate?.rcode === Rcode.SERVFAIL ? EARLY_FAILURE : undefined;
  return KNOWN.find((known) => known.matches({ ...question, old, candidate, facts, labels }))?.label;
}

function isAbsent({ rcode, answer }: Message): boolean {
  return rcode === Rcode.NXDOMAIN && answer.length === 0;
}

function isNoData({ rcode, answer }: Message): boolean {
  return rcode === Rcode.NOERROR && answer.length === 0;
}

/** The name's labels below the cluster's zone. Undefined if it lies outside. */
export function labelsInCluster(name: LowerName, { zones }: Facts): string[] | undefined {
  const zone = zones.find((each) => isWithin(name, each));
  return zone && unpack(name.slice(0, -zone.length));
}

/** The type of the Service that a name is of, or lies below. */
function serviceAt(labels: readonly string[], { services }: Facts): ServiceEntry["type"] | undefined {
  return labels.at(-1) === "svc" ? services.get(pack(labels.slice(-3, -1))) : undefined;
}

function isOwnServer(server: Name | undefined, zone: LowerName, { zones }: Facts): boolean {
  return server !== undefined && [zone, ...zones].some((each) => isWithin(lowerName(server), each));
}

/** The targets of its PTR records that lie in the cluster. */
function pointersOf({ answer }: Message, { zones }: Facts): Name[] {
  return answer
    .filter((record) => record.type === PTR && isOfZones(record, zones))
    .flatMap((each) => targetOf(each) ?? []);
}
