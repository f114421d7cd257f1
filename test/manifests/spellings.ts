// Makes up manifests in many spellings. What they mean is for kubectl to say.
const words = (text) => text.trim().split(/\s+/);

const PLAIN = words(`
  web a-b 10.96.0.1 1.2.3 v1 12e4567 1234e56 1e3 1E+3 1e-999 e2 . 0 -0 +7 007 08 0_8 0o17 -0O17 0b11 -0b11 0x1F 0X1f
  0x 0x1p3 0xFFFFFFFFFFFFFFFFF 1_000 _1 1__0 1_ .5 ._5 .5_5 .5__5 .5e3 .5e999 1. +.5 -.5 0.00001 123456789.5 1:30
  80:80 9223372036854775807 0777777777777777777777777 y Y n N yes yEs NO on Off true TRUE tRUE False = 2001-01-01
  2001-12-14t21:59:43.10-05:00 it's a"b a#b café 日本 http://a/b --port=53`);
const OTHER_SCALARS = [
  ...words(String.raw`~ null Null NULL << 18446744073709551616 "" '' "1" 'no' 'it''s' "it\'s" "\x41\u00e9\t\\" "}]"`),
  ...["!!str 1", "!!str", '!!int "0x10"', "!!float 1", '!!bool "on"', '!!null ""', "!!binary Y2Fmw6k=", "!own 1"],
  ...["! yes", "!!timestamp 2001-01-01", "!<tag:yaml.org,2002:str> 1", "two words", "'a # b, c'"],
];
/** kubectl refuses each of these as a value. */
const FAULTS = [
  ...words(".inf -.Inf .nan *nowhere @a `a %a [a,,b] [::1] [a?b] [a {a 'a [*] {{a}}"),
  ...["!!int a", "!!int 1.5", "!!bool 1", "!!binary a", "!!timestamp a", "&a.b c", "&self [*self]", "{~: a}", "a: b"],
  ...["{<<: a}", "{<<: [[]]}", "[&l [{a: 1}], {<<: *l}]", '"a" b', '"\\q"', "a\x1bb", "{[a]: b}", '"a\n--- b"'],
  ...['{"a": 1, // note\n "b": 2}', "\n  a:\n|\n    b"],
];

export class Speller {
  private anchors = [];
  private names = 0;

  constructor(private seed) {}

  /** A linear congruential generator, so that a seed always gives the same files. */
  below(count) {
    this.seed = (Math.imul(this.seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.seed / 2 ** 32) * count);
  }

  pick(...choices) {
    return choices[this.below(choices.length)];
  }

  some(most, make) {
    return Array.from({ length: 1 + this.below(most) }, make);
  }

  /** Several documents. */
  file(id) {
    const documents = this.some(3, () => this.document(() => this.object(id, 0)));
    const separator = () => this.pick("---\n", "--- # next\n", "---  \n# none\n---\n", "...\n---\n", "\n---\u00a0\n\n");
    return this.pick("# head\n", "---\n") + documents.reduce((text, next) => text + separator() + next);
  }

  faultyFiles(id) {
    const object = () => this.document(() => this.object(id, 0));
    return [
      ...FAULTS.map((fault) => `${object()}fault: ${fault}\n`),
      ...["--- {}\n", "----\n", "---\n- a\n", "---\ntext\n", "\ufeff---\n"].map(
        (end) => `${object()}${end}${object()}`,
      ),
      `%YAML 1.1\n---\n${object()}`,
    ];
  }

  /** Each way to write `items`, with at least `bytes` of them. */
  lists(id, bytes) {
    const block = (indent) => {
      const dash = () => `${" ".repeat(indent)}-${this.pick(" ", ` # item\n${" ".repeat(indent + 2)}`)}`;
      return () => dash() + this.object(id, indent + 2).trimStart() + this.pick("", "", "\n", "# between\n");
    };
    const flow = () => `${this.flowObject(id)},${this.pick(" ", "\n", " # it's, ]\n  ")}`;
    const json = () => `${this.jsonObject(id)},\n`;
    const last = () => this.jsonObject(id);
    const type = "apiVersion: v1\nkind: List\n";
    const fill = (item) => {
      let text = "";
      while (text.length < bytes) text += item();
      return text;
    };
    const typed = () => `- metadata: {name: ${this.name(id)}}\n  spec: ${this.flow(2)}\n`;
    return [
      () => `apiVersion: v1\nitems:\n${fill(block(0))}kind: List\nmetadata:\n  resourceVersion: ""\n`,
      () => `${type}items: # all\n\n# first\n${fill(block(4))}`,
      () => `metadata:\n  items:\n  - a\n${type}"items" : !!seq\n${fill(block(1))}`,
      () => `shared: ${this.anchored(() => "{a: 1, b: ~}", true)}\n${type}items:\n${fill(block(2))}`,
      () => `items: [${fill(flow)}]\n${type}`,
      () => `---\n{apiVersion: v1, items: [\n${fill(flow)}${last()}], kind: List}\n`,
      () => `items:\n${fill(typed)}kind: PodList\napiVersion: v1\n`,
      () => `{"apiVersion": "v1", "items": [${fill(json)}${last()}], "kind": "List"}`,
      () =>
        `{"metadata": {"items": [], "a": "${"x".repeat(3 * bytes)}"}, "items": [${last()}], "kind": "List", "apiVersion": "v1"}`,
      () => `{"apiVersion": "v1", "kind": "List", "items": [ ], "a": "${"x".repeat(bytes)}"}`,
      () => fill(() => last() + this.pick("", "\n")),
    ].map((make) => this.document(make));
  }

  /** As editors and shells save it. */
  saved(text) {
    const lines = this.pick(text, text, text.replaceAll("\n", "\r\n"));
    const utf16 = Buffer.from(`\ufeff${lines}`, "utf16le");
    return this.pick(Buffer.from(lines), Buffer.from(`\ufeff${lines}`), utf16, Buffer.from(utf16).swap16());
  }

  private document(make) {
    this.anchors = [];
    return make();
  }

  private name(id) {
    return `${id}-${this.names++}`;
  }

  private object(id, indent) {
    const lines = ["apiVersion: example.com/v1", "kind: Thing", `metadata: {name: ${this.name(id)}}`];
    return [...lines, `spec:${this.blockMapping(indent + 2, 3)}`]
      .map((line) => `${" ".repeat(indent)}${line}\n`)
      .join("");
  }

  private flowObject(id) {
    return `{apiVersion: example.com/v1, kind: Thing, metadata: {name: ${this.name(id)}}, spec: ${this.flow(3)}}`;
  }

  private jsonObject(id) {
    const spec = { text: this.pick(...OTHER_SCALARS), none: null, items: [{ a: this.below(9) }] };
    const object = { apiVersion: "example.com/v1", kind: "Thing", metadata: { name: this.name(id) }, spec };
    return JSON.stringify(object, null, this.pick(0, 2));
  }

  /** An anchor can be used once its value is complete. Few names, so that they are given again. */
  private anchored(make, isMapping) {
    if (!isMapping && this.below(3) > 0) return make();
    const name = `a${this.below(6)}`;
    const others = () => this.anchors.filter((anchor) => anchor.name !== name);
    this.anchors = others();
    const value = make();
    // If it was given again inside the value, that one counts.
    if (others().length === this.anchors.length) this.anchors.push({ name, isMapping });
    return `&${name} ${value}`;
  }

  private alias(isForMerge) {
    const fitting = this.anchors.filter(({ isMapping }) => isMapping || !isForMerge);
    return fitting.length > 0 ? `*${this.pick(...fitting).name}` : "{a: merged, b: ~}";
  }

  /** Keys that differ in YAML and not in JSON are left out: which of them kubectl keeps is chance. */
  private pairs(value) {
    const odd = this.pick(...PLAIN, '"<<"', "__proto__");
    return this.some(4, () => {
      if (this.below(5) > 0) return `${this.pick("a", "b", "'b'", "items", odd)}${this.pick("", "", " ")}:${value()}`;
      const source = () => this.pick(this.alias(true), `{${this.pick("a", "b")}: ${this.scalar()}}`);
      return `<<: ${this.below(2) ? source() : `[${this.some(3, source).join(", ")}]`}`;
    });
  }

  private scalar() {
    return this.below(3) ? this.pick(...PLAIN) : this.pick(...OTHER_SCALARS).replace(/^!!str$/, "$& ");
  }

  /** A line break with any indentation, which only flow collections and quoted text may have. */
  private looseBreak() {
    return `\n${" ".repeat(this.pick(0, 0, 1, 2, 9))}`;
  }

  private flow(depth) {
    const join = (parts) => parts.reduce((text, part) => text + this.comma() + part) + this.pick("", "", ",");
    return this.pick(
      () => this.scalar(),
      () => this.anchored(() => this.pick("1", "x", "~"), false),
      () => this.alias(false),
      () => this.pick("[-f, -]", "[-, app:]", "{a: -, b:}"),
      () => this.pick(`"one${this.looseBreak()}- two"`, `'{${this.looseBreak()}"a": 1\n${this.looseBreak()}}'`),
      ...(depth > 0
        ? [
            () => `[${join(this.some(3, () => this.flow(depth - 1)))}]`,
            () => `[${this.looseBreak()}${this.flow(depth - 1)}${this.looseBreak()}]`,
            () => this.anchored(() => `{${join(this.pairs(() => ` ${this.flow(depth - 1)}`))}}`, true),
          ]
        : []),
    )();
  }

  private comma() {
    return `,${this.pick("", " ", this.looseBreak(), `# it's${this.looseBreak()}`)}`;
  }

  private blockMapping(indent, depth) {
    return this.pairs(() => this.block(indent, depth - 1))
      .map((pair) => `\n${" ".repeat(indent)}${pair}`)
      .join("");
  }

  /** What follows a colon or a dash that stands at `indent`. */
  private block(indent, depth) {
    const line = (deeper, text) => `\n${" ".repeat(indent + deeper)}${text}`;
    const inline = () => {
      const text = this.flow(depth);
      return ` ${text}${this.pick("", "", " # note", /^["'[{]/.test(text) ? "# note" : "\t")}`;
    };
    const header = () => this.pick("|", ">") + this.pick("", "-", "+", "2", "#c");
    const sequence = (deeper) =>
      this.some(3, () => line(deeper, `-${this.block(indent + deeper, depth - 1)}`)).join("");
    return this.pick(
      inline,
      inline,
      () => "",
      () => ` it's${line(1, 'a "long')}${line(3, "[text")}`,
      () => ` ${header()}${line(2, '- "a')}\n${line(4, "# b")}${line(2, "items: [")}${this.pick("", "\n")}`,
      () => `${line(this.pick(0, 0, 1), header())}${line(2, "a: b")}${line(3, "c")}`,
      () => line(0, this.pick("|", "|-", ">-")),
      ...(depth > 0
        ? [
            () => sequence(this.pick(1, 2)),
            () => ` ${this.anchored(() => this.blockMapping(indent + this.pick(1, 2, 4), depth), true)}`,
          ]
        : []),
    )();
  }
}
