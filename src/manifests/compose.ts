// The library turns tokens into nodes in one call, which for a document of 4 MiB takes seconds. So it is given large
// collections in parts.
import { Composer, type CST, type Document, isCollection, isPair, type YAMLError } from "yaml";
import type { Steps } from "../scheduling/turns.ts";

type Collection = CST.BlockMap | CST.BlockSequence | CST.FlowCollection;

const BATCH_ITEMS = 250;
/** Scalars stay text, for `ValueBuilder` to resolve. The library's check for repeated keys takes quadratic time. */
const OPTIONS = { schema: "failsafe", resolveKnownTags: false, uniqueKeys: false, logLevel: "error" } as const;
/** Heads each batch of a flow collection, whose other items begin with a comma. */
const FILLER: CST.CollectionItem = { start: [], key: { type: "scalar", offset: 0, indent: 0, source: "x" }, sep: [] };

/** `errors` holds the first fault, if there is one. */
export function* composeInSteps(tokens: readonly CST.Token[], length: number): Steps<Document.Parsed> {
  const batches = new Batches(tokens.filter(({ type }) => type === "directive"));
  for (const token of tokens) if (token.type === "document") yield* batches.shrink(token.value);
  const document = batches.compose(tokens, length);
  document.errors = batches.firstError ? [batches.firstError] : [];
  return document;
}

/** Takes items out of large collections, composes them, and puts their nodes back among those of the rest. */
class Batches {
  firstError: YAMLError | undefined;
  /** The nodes of the items that were taken out of a collection. They belong after its first item. */
  private readonly takenOut = new Map<CST.Token | undefined, unknown[]>();

  constructor(private readonly directives: readonly CST.Token[]) {}

  /** Returns how many items are left in the token, at all depths. */
  *shrink(token: CST.Token | null | undefined): Steps<number> {
    if (!isCollectionToken(token)) return 0;
    const items: CST.CollectionItem[] = token.items;
    const head = token.type === "flow-collection" ? [FILLER] : [];
    // The first item and the last two stay, as commas and comments are special there.
    const tailAt = items.length - 2;
    const nodes: unknown[] = [];
    let [kept, batched, batchAt] = [0, 0, 1];
    for (const [at, { value }] of items.entries()) {
      const size = 1 + (isCollectionToken(value) ? yield* this.shrink(value) : 0);
      if (at === 0 || at >= tailAt) kept += size;
      else batched += size;
      if (batched < BATCH_ITEMS) continue;
      if (token.type === "block-map") for (const first of [batchAt, at + 1]) markStart(items[first]);
      const batch = { ...token, items: [...head, ...items.slice(batchAt, at + 1)] };
      nodes.push(...this.composeItems(batch as Collection).slice(head.length));
      [batched, batchAt] = [0, at + 1];
      yield;
    }
    if (batchAt > 1) {
      items.splice(1, batchAt - 1);
      this.takenOut.set(token, nodes);
    }
    return kept + batched;
  }

  compose(tokens: readonly CST.Token[], length?: number): Document.Parsed {
    const keepSourceTokens = this.takenOut.size > 0;
    const [first] = new Composer({ ...OPTIONS, keepSourceTokens }).compose(tokens, true, length);
    const document = first as Document.Parsed;
    const [error] = document.errors;
    if (error && error.pos[0] < (this.firstError?.pos[0] ?? Infinity)) this.firstError = error;
    if (keepSourceTokens) this.putBack(document.contents);
    return document;
  }

  private composeItems(value: Collection): unknown[] {
    const { offset } = value;
    const marker: CST.SourceToken = { type: "doc-start", offset, indent: 0, source: "" };
    const start = [marker, { ...marker, type: "newline" } as const];
    const { contents } = this.compose([...this.directives, { type: "document", offset, start, value }]);
    return isCollection(contents) ? contents.items : [];
  }

  private putBack(node: unknown): void {
    if (isPair(node)) this.putBack(node.value);
    if (!isCollection(node)) return;
    const items: unknown[] = node.items;
    for (const item of items) this.putBack(item);
    const taken = this.takenOut.get(node.srcToken);
    node.srcToken = undefined;
    if (taken) node.items = items.slice(0, 1).concat(taken, items.slice(1));
  }
}

/** The library takes a key with nothing before it to begin where the last item ended, and refuses one that is long. */
function markStart(item: CST.CollectionItem | undefined): void {
  if (item?.key && item.start.length === 0)
    item.start.push({ type: "space", offset: item.key.offset, indent: 0, source: "" });
}

function isCollectionToken(token: CST.Token | null | undefined): token is Collection {
  return token != null && "items" in token;
}
