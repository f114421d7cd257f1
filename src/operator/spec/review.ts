import { checkCorefile, type Finding } from "../../check/index.ts";
import { configFiles, headingOf } from "../corefile.ts";
import { DNS_PORT, SERVICE_PORT } from "../names.ts";
import type { ContainerResources, Dns, Files, Placement, ServiceReference } from "../resources.ts";
import type { Surroundings } from "./forwarding.ts";
import { readSpec, type Settings } from "./settings.ts";
import { SpecError } from "./shape.ts";

/** The parts of the managed objects that the spec decides. */
export interface Configuration {
  readonly files: Files;
  readonly clusterDomain: string;
  readonly hasSnapshot: boolean;
  readonly placement: Placement;
  readonly resources: ContainerResources;
  readonly adopt: ServiceReference | undefined;
}

/** A configuration, and what it must show before it is in force. */
export interface Candidate extends Configuration {
  /** `if-serving`: unless there is no DNS Pod that it could harm. */
  readonly canary: "always" | "if-serving" | "never";
  readonly probes: readonly string[];
}

const NOWHERE: Surroundings = { ownAddresses: [], configMap: () => undefined };
export const DEFAULT_CONFIGURATION: Configuration = candidateOf(readSpec({}, NOWHERE));

/** The only way from a spec to the Pods. */
export async function reviewSpec(spec: unknown, surroundings: Surroundings): Promise<Candidate | SpecError> {
  try {
    const settings = readSpec(spec, surroundings);
    const candidate = candidateOf(settings);
    const { Corefile = "" } = candidate.files;
    // As clients see it: the Service leads its port to the one that is written.
    const served = { remap: { from: [DNS_PORT], to: SERVICE_PORT }, addresses: surroundings.ownAddresses };
    const refusals = (await checkCorefile(Corefile, served)).flatMap(
      (each) => refusalOf(each, Corefile, settings) ?? [],
    );
    return refusals[0] ?? candidate;
  } catch (error) {
    if (error instanceof SpecError) return error;
    throw error;
  }
}

/** For a refused spec with no good one before it. A mistake in another field must not show tenants to each other. */
export function fallbackFor(spec: Dns["spec"]): Configuration {
  const asked = spec?.isolate as { readonly enabled?: unknown } | undefined;
  if (!asked?.enabled) return DEFAULT_CONFIGURATION;
  const isolating = (isolate: unknown): Configuration => candidateOf(readSpec({ isolate }, NOWHERE));
  try {
    return isolating(asked);
  } catch (error) {
    if (error instanceof SpecError) return isolating({ enabled: true });
    throw error;
  }
}

function candidateOf(settings: Settings): Candidate {
  const { clusterDomain, hasSnapshot, placement, resources, adopt, probes, extraDirectives, extraServerBlocks } =
    settings;
  // What the operator writes is known to load. `check` cannot promise that of a user's text.
  const hasText = extraDirectives.lines.length + extraServerBlocks.lines.length > 0;
  // Nor is it known that every Pod's address fits in the memory limit.
  const mayFail = hasText || settings.isolation !== undefined;
  const isAsked = settings.canary ?? probes.length > 0;
  const canary = isAsked ? "always" : mayFail && settings.canary === undefined ? "if-serving" : "never";
  return { files: configFiles(settings), clusterDomain, hasSnapshot, placement, resources, adopt, canary, probes };
}

/** Names the field, and the line in it, that an error comes from. In Corefile text, a loop is one too. */
function refusalOf(
  { severity, rule, line, problem, fix }: Finding,
  corefile: string,
  settings: Settings,
): SpecError | undefined {
  if (severity !== "error" && rule !== "forward-loop") return undefined;
  const lines = corefile.split("\n").map((text) => text.trim());
  const refusal = `portolan check refuses it (${rule}): ${problem}; ${fix}`;
  for (const field of ["extraDirectives", "extraServerBlocks"] as const) {
    const inField = line - 1 - lines.indexOf(headingOf(field));
    if (inField < 1 || inField > settings[field].lines.length) continue;
    return new SpecError(`spec.${field}`, `line ${inField}: ${refusal}`);
  }
  if (severity !== "error") return undefined;
  // A repeat is found at its second place, which may be the operator's own.
  const field = { "duplicate-plugin": "spec.extraDirectives", "duplicate-zone": "spec.extraServerBlocks" }[rule];
  return new SpecError(field ?? "spec", refusal);
}
