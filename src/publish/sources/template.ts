// `--fqdn-template`, with the functions that ExternalDNS has.
import { isIPv4, isIPv6 } from "node:net";
import { ESCAPERS } from "../../go-template/escapers.ts";
import { eager, FUNCTIONS, type Functions, type TemplateFunction } from "../../go-template/functions.ts";
import { TemplateError } from "../../go-template/lexer.ts";
import { parseTemplate, type Template } from "../../go-template/parser.ts";
import { render } from "../../go-template/render.ts";
import { asText, bounded, fail, isMap, type Struct, show, type TemplateValue } from "../../go-template/values.ts";
import { printable } from "../../text/printable.ts";
import { canonicalName } from "../names.ts";

/** A problem may show a value, such as all of an object's annotations. */
const MAX_PROBLEM_CHARACTERS = 300;

export interface TemplateResult {
  /** Canonical, but not known to be valid. */
  readonly names: readonly string[];
  /** Why a template has failed on the object, if one has. */
  readonly problem?: string;
}

/** Compared by identity, to tell having no templates from templates that give no names. */
export const NO_TEMPLATES: TemplateResult = { names: [] };

/** Throws an InputError that says why the text is no template. */
export function checkTemplate(text: string): void {
  parse(text, "");
}

/** Undefined if there are none. A blank one is none. */
export function compileTemplates(
  texts: readonly string[],
  source: string,
): ((object: Struct) => TemplateResult) | undefined {
  const templates = texts.filter((text) => text.trim()).map((text) => parse(text, source));
  if (templates.length === 0) return undefined;
  return (object) => {
    try {
      const parts = templates.flatMap((template) => render(template, object).split(","));
      return { names: [...new Set(parts.map((part) => canonicalName(part.trim())).filter(Boolean))] };
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      return {
        names: [],
        problem: `--fqdn-template fails: ${printable(error.message.slice(0, MAX_PROBLEM_CHARACTERS))}`,
      };
    }
  };
}

function parse(text: string, source: string): Template {
  return parseTemplate(text, functionsFor(source));
}

function functionsFor(source: string): Functions {
  const added = {
    println: eager(0, Infinity, (...values) => bounded(`${values.map(show).join(" ")}\n`)),
    toLower: ofTexts((text) => text.toLowerCase()),
    trim: ofTexts((text) => text.trim()),
    trimPrefix: ofTexts((text, prefix) => (text.startsWith(prefix) ? text.slice(prefix.length) : text)),
    trimSuffix: ofTexts((text, suffix) => (text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text)),
    contains: ofTexts((text, part) => text.includes(part)),
    replace: ofTexts((old, replacement, text) => bounded(text.replaceAll(old, () => replacement))),
    hasKey: eager(2, 2, (map, key) => (isMap(map) ? map.has(asText(key)) : fail(`${show(map)} is not a map`))),
    isIPv4: ofTexts((text) => isIPv4(text)),
    isIPv6: ofTexts((text) => isIPv6(text)),
    isSource: ofTexts((name) => name.toLowerCase() === source),
  };
  return new Map([...FUNCTIONS, ...ESCAPERS, ...Object.entries(added)]);
}

function ofTexts(call: (...texts: string[]) => TemplateValue): TemplateFunction {
  return eager(call.length, call.length, (...args) => call(...args.map(asText)));
}
