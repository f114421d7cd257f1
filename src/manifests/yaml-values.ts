// Turns the library's nodes into the JSON that kubectl would send. Messages show no value, as it may be a secret.
import { type Alias, isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from "yaml";
import type { Steps } from "../scheduling/turns.ts";
import { type Excerpt, faultAt, MAX_NESTING, type OnRefusal, tooDeep } from "./excerpt.ts";
import { keyText, resolvePlain, resolveTagged, type ScalarValue, STANDARD_TAG } from "./yaml-scalars.ts";

type Fields = Record<string, unknown>;

/** go-yaml gives up sooner. */
const MAX_COPIED_VALUES = 2_000_000;
const VALUES_PER_STEP = 500;

/** Those of one document, which outlast an excerpt: the items of a list may share them. */
export class Anchors {
  readonly byName = new Map<string, ParsedNode>();
  /** A name may be given again, so an alias keeps the node that it first stood for. */
  readonly targets = new WeakMap<Alias, ParsedNode>();
  copiedValues = 0;
}

export function isMergeKey(key: unknown): boolean {
  if (!isScalar(key) || key.source !== "<<") return false;
  return key.tag ? key.tag === "!" || key.tag === `${STANDARD_TAG}merge` : key.type === "PLAIN";
}

export class ValueBuilder {
  private count = 0;
  private depth = 0;
  private flowDepth = 0;
  /** The outermost alias that is being expanded. What it stands for has been checked already. */
  private alias: Alias.Parsed | undefined;

  constructor(
    private readonly excerpt: Excerpt,
    private readonly anchors: Anchors,
    private readonly onRefusal: OnRefusal,
  ) {}

  /** Each alias gives a copy of its own. */
  *build(node: ParsedNode | null): Steps<unknown> {
    if (++this.count % VALUES_PER_STEP === 0) yield;
    if (!node) return null;
    if (isAlias(node)) return yield* this.expand(node);
    this.visit(node);
    if (isScalar(node)) return this.jsonOf(node);
    if (++this.depth > MAX_NESTING) throw tooDeep(this.excerpt, (this.alias ?? node).range[0]);
    if (node.flow) this.flowDepth++;
    const value = isMap(node) ? yield* this.fieldsOf(node) : yield* this.itemsOf(node.items);
    if (node.flow) this.flowDepth--;
    this.depth--;
    return value;
  }

  private *itemsOf(nodes: readonly ParsedNode[]): Steps<unknown[]> {
    const items: unknown[] = [];
    for (const node of nodes) items.push(yield* this.build(node));
    return items;
  }

  /** Of repeated keys the last wins, and a merge counts as its keys, written where it stands. */
  private *fieldsOf({ items }: YAMLMap.Parsed): Steps<Fields> {
    const fields: Fields = {};
    for (const { key, value } of items) {
      if (value && this.flowDepth > 0 && !this.alias && this.spansLines(key)) {
        this.refuse(key, 'read a key of several lines; is a comma missing, or a comment without "#"?');
      }
      if (isMergeKey(key)) yield* this.merge(fields, key, value);
      else setField(fields, yield* this.keyOf(key), yield* this.build(value));
    }
    return fields;
  }

  private spansLines({ range }: ParsedNode): boolean {
    return this.excerpt.text.slice(range[0], range[1]).includes("\n");
  }

  private *merge(fields: Fields, key: ParsedNode, node: ParsedNode | null): Steps {
    const value = yield* this.build(node);
    if (Array.isArray(value) && !isSeq(node)) this.refuse(key, "merge an alias of a list; write the list out");
    // In a list of merges the first wins.
    for (const source of Array.isArray(value) ? value.reverse() : [value]) {
      if (typeof source !== "object" || source === null || Array.isArray(source)) {
        throw this.fault(key, '"<<" takes a mapping or a list of mappings');
      }
      for (const name in source) setField(fields, name, source[name]);
      yield;
    }
  }

  private *keyOf(key: ParsedNode): Steps<string> {
    const node = isAlias(key) ? this.targetOf(key) : key;
    if (isScalar(key)) this.visit(key);
    const text = isScalar(node) ? keyText(this.scalarOf(node, node !== key)) : undefined;
    if (text !== undefined) return text;
    const advice = isScalar(node) ? "put it in quotes" : "if this is a template, render it first";
    this.refuse(key, `take this as a key; ${advice}`);
    return isScalar(node) ? node.source : JSON.stringify(yield* this.build(key));
  }

  private *expand(alias: Alias.Parsed): Steps<unknown> {
    const target = this.targetOf(alias);
    const outer = this.alias;
    this.alias ??= alias;
    const value = yield* this.build(target);
    this.alias = outer;
    return value;
  }

  private targetOf(alias: Alias.Parsed): ParsedNode {
    const { targets, byName } = this.anchors;
    const target = targets.get(alias) ?? byName.get(alias.source);
    if (!target) throw this.fault(alias, "this alias has no anchor; define one above it, or put the text in quotes");
    targets.set(alias, target);
    return target;
  }

  private visit(node: ParsedNode): void {
    if (this.alias) {
      if (++this.anchors.copiedValues <= MAX_COPIED_VALUES) return;
      throw this.fault(node, `the aliases stand for more than the limit of ${MAX_COPIED_VALUES} values`);
    }
    if (!node.anchor) return;
    if (/[^\w-]/.test(node.anchor)) this.refuse(node, "read this anchor's name; use letters, digits, - and _");
    this.anchors.byName.set(node.anchor, node);
  }

  private jsonOf(node: Scalar.Parsed): unknown {
    const value = this.scalarOf(node);
    if (typeof value === "bigint") return Number(value);
    if (typeof value !== "number") return value;
    if (!Number.isFinite(value)) this.refuse(node, "put this number into JSON; put it in quotes");
    return value === 0 ? 0 : value;
  }

  private scalarOf(node: Scalar.Parsed, isChecked = false): ScalarValue {
    const { source, tag, type } = node;
    if (!isChecked && this.flowDepth > 0 && type === "PLAIN" && /^:|\?/.test(source)) {
      this.refuse(node, 'read a "?" or a leading ":" between brackets or braces; put the text in quotes');
    }
    if (!tag) return type === "PLAIN" ? resolvePlain(source) : source;
    const value = resolveTagged(source, tag);
    if (value !== undefined) return value;
    if (!isChecked) this.refuse(node, `read this as ${tag.replace(STANDARD_TAG, "!!")}; correct it, or remove the tag`);
    return source;
  }

  private refuse(node: ParsedNode, what: string): void {
    if (!this.alias) this.onRefusal(this.fault(node, `kubectl cannot ${what}`));
  }

  private fault(node: ParsedNode, message: string) {
    return faultAt(this.excerpt, (this.alias ?? node).range[0], message);
  }
}

function setField(fields: Fields, key: string, value: unknown): void {
  // Assigning to `__proto__` would change the prototype.
  if (key !== "__proto__") fields[key] = value;
  else Object.defineProperty(fields, key, { value, enumerable: true, writable: true, configurable: true });
}
