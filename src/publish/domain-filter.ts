import { canonicalName, isInDomain } from "./names.ts";

export interface Pattern {
  test(name: string): boolean;
}

/** Loads the engine, which few users need. Rejects with an InputError. */
export async function compilePattern(source: string): Promise<Pattern> {
  return (await import("../text/regex.ts")).compileRegex(source);
}

export interface DomainRules {
  /** `x.org` matches that name and all below it, and `.x.org` only those below. With none, every name matches. */
  readonly include?: readonly string[] | undefined;
  readonly exclude?: readonly string[] | undefined;
  /** If either pattern is given, the two replace both lists. */
  readonly includePattern?: Pattern | undefined;
  readonly excludePattern?: Pattern | undefined;
}

/** Which names are looked at, of those that exist and of those that are wanted. */
export class DomainFilter {
  /** The domains that are included, each without a leading dot. */
  readonly domains: readonly string[];
  readonly matches: (name: string) => boolean;
  /** Whether a zone lies above an included domain. As for ExternalDNS, `.x.org` has no parent, and a pattern has any. */
  readonly matchesParent: (zone: string) => boolean;

  constructor({ includePattern, excludePattern, ...lists }: DomainRules) {
    if (includePattern || excludePattern) {
      this.domains = [];
      this.matches = (name) => (includePattern?.test(name) ?? true) && !excludePattern?.test(name);
      this.matchesParent = () => true;
      return;
    }
    const include = tidy(lists.include);
    const exclude = tidy(lists.exclude);
    this.domains = include.map((rule) => rule.replace(/^\./, ""));
    this.matches = (name) => (include.length === 0 || matchesAny(include, name)) && !matchesAny(exclude, name);
    this.matchesParent = (zone) =>
      !matchesAny(exclude, zone) && include.some((rule) => !rule.startsWith(".") && isInDomain(rule, zone));
  }
}

function tidy(rules: readonly string[] = []): string[] {
  return rules.map((rule) => canonicalName(rule.trim())).filter(Boolean);
}

function matchesAny(rules: readonly string[], name: string): boolean {
  return rules.some((rule) => (rule.startsWith(".") ? name.endsWith(rule) : isInDomain(name, rule)));
}
