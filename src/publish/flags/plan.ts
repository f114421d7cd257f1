import { quote } from "../../text/printable.ts";
import { compilePattern, DomainFilter, type Pattern } from "../domain-filter.ts";
import { canonicalName, nameProblem } from "../names.ts";
import { isPublishedType, PUBLISHED_TYPES } from "../record-set.ts";
import type { OwnershipSettings, PlanSettings } from "../settings.ts";
import type { GivenFlags } from "./given.ts";

export async function readPlan(flags: GivenFlags): Promise<PlanSettings> {
  const ownership = readOwnership(flags);
  return {
    policy: flags.get("policy"),
    managedTypes: readManagedTypes(flags),
    domainFilter: new DomainFilter({
      include: flags.get("domain-filter"),
      exclude: flags.get("exclude-domains"),
      includePattern: await readPattern(flags, "regex-domain-filter"),
      excludePattern: await readPattern(flags, "regex-domain-exclusion"),
    }),
    ownership: flags.get("registry") === "txt" ? ownership : undefined,
    maxDeletions: flags.get("max-deletions"),
  };
}

/** Filters that ExternalDNS takes as we do, but that cannot be what was meant. */
export function filterWarnings(flags: GivenFlags): string[] {
  const hasPattern = flags.has("regex-domain-filter") || flags.has("regex-domain-exclusion");
  return (["domain-filter", "exclude-domains"] as const).flatMap((name) => {
    if (hasPattern) return flags.has(name) ? `${flags.label(name)} has no effect beside a regular expression` : [];
    return flags.get(name).flatMap((rule) => {
      const problem = rule !== "." && nameProblem(canonicalName(rule).replace(/^\./, ""));
      return problem ? `${flags.label(name)}: ${quote(rule)} matches no name, as ${problem}` : [];
    });
  });
}

function readManagedTypes(flags: GivenFlags): Set<string> {
  const excluded = flags.get("exclude-record-types");
  const types = flags.get("managed-record-types").filter((type) => !excluded.includes(type));
  const other = types.find((type) => !isPublishedType(type));
  if (other) throw flags.fault("managed-record-types", `${other} is not supported; use ${PUBLISHED_TYPES.join(", ")}`);
  return new Set(types);
}

async function readPattern(
  flags: GivenFlags,
  name: "regex-domain-filter" | "regex-domain-exclusion",
): Promise<Pattern | undefined> {
  const source = flags.get(name);
  return source === undefined ? undefined : flags.blaming(name, () => compilePattern(source));
}

function readOwnership(flags: GivenFlags): OwnershipSettings {
  if (flags.has("txt-prefix") && flags.has("txt-suffix")) {
    throw flags.fault("txt-suffix", `it cannot be used together with ${flags.label("txt-prefix")}`);
  }
  return {
    owner: flags.get("txt-owner-id"),
    formerOwner: flags.get("migrate-from-txt-owner") ?? "",
    prefix: flags.get("txt-prefix") ?? "",
    suffix: flags.get("txt-suffix") ?? "",
    wildcardReplacement: flags.get("txt-wildcard-replacement") ?? "",
  };
}
