// Checks an expression's types once, and turns it into closures. Nothing is ever evaluated as code.

import { inSubnet, parseSubnet } from "../../dns/ip.ts";
import type { Query } from "../../server/query.ts";
import type { Regex } from "../../text/regex.ts";
import { suggest } from "../../text/suggest.ts";
import { type ExpressionValue, FUNCTIONS, OPERATORS, type Signature, type Type, typeOf } from "./operations.ts";
import { ExpressionError, type ExpressionNode, RANGE } from "./syntax.ts";

/** Each `||` of a long list is a level. */
const MAX_DEPTH = 1000;

export interface Term {
  readonly type: Type;
  /** Throws where expr-lang has a run-time error. */
  evaluate(query: Query): ExpressionValue;
}

export interface CompilerHooks {
  readRegex(pattern: string): Regex;
  warn(problem: string, suggestion: string): void;
}

type NodeOf<Kind> = Extract<ExpressionNode, { type: Kind }>;

export class Compiler {
  private depth = 0;

  constructor(private readonly hooks: CompilerHooks) {}

  compile(node: unknown): Term {
    if (++this.depth > MAX_DEPTH) throw new ExpressionError("is nested too deeply", "simplify it");
    const term = this.compileNode(node as ExpressionNode);
    this.depth--;
    return term;
  }

  private compileNode(node: ExpressionNode): Term {
    switch (node.type) {
      case "Literal": {
        const value = node.value as ExpressionValue;
        return { type: typeOf(value), evaluate: () => value };
      }
      case "ArrayExpression": {
        const items = node.elements.map((item) => this.compile(item ?? { type: "hole" }));
        return { type: "list", evaluate: (query) => items.map((item) => item.evaluate(query)) };
      }
      case "CallExpression":
        return this.compileCall(node);
      case "UnaryExpression":
        return this.apply(OPERATORS, node.operator, [node.argument]);
      case "BinaryExpression":
        return this.compileBinary(node);
      case "ConditionalExpression": {
        const test = this.compileAs("boolean", node.test, "?");
        const [yes, no] = [this.compile(node.consequent), this.compile(node.alternate)];
        const type = yes.type === no.type ? yes.type : "any";
        return { type, evaluate: (query) => (test(query) ? yes : no).evaluate(query) };
      }
      case "MemberExpression":
        if (node.computed) return this.apply(OPERATORS, "[]", [node.object, node.property]);
        throw new ExpressionError("has a dot outside quotes", "put text in single quotes");
      case "Identifier": {
        const suggestion = Object.hasOwn(FUNCTIONS, node.name) ? `write ${node.name}()` : "put text in single quotes";
        throw new ExpressionError(`has the unknown name ${node.name}`, suggestion);
      }
      default:
        throw new ExpressionError("is not one whole expression", "join its parts with && or ||");
    }
  }

  private compileCall({ callee, arguments: args }: NodeOf<"CallExpression">): Term {
    const name = String(callee.name ?? "");
    const general = this.apply(FUNCTIONS, name, args);
    const cidr = args[1]?.value;
    if (name !== "incidr" || typeof cidr !== "string") return general;
    const subnet = parseSubnet(cidr);
    if (!subnet) this.hooks.warn(`has the bad CIDR '${cidr}'`, "write one like '192.0.2.0/24'");
    if (!subnet || (args[0]?.callee as ExpressionNode | undefined)?.name !== "client_ip") return general;
    // Nearly every view asks this, and it needs no text.
    return { type: "boolean", evaluate: ({ client }) => inSubnet(client.address, subnet) };
  }

  private compileBinary(node: NodeOf<"BinaryExpression">): Term {
    const { operator, left, right } = node;
    const condition = (evaluate: Term["evaluate"]): Term => ({ type: "boolean", evaluate });
    if (operator.startsWith("not ")) {
      const affirmed = this.compileBinary({ ...node, operator: operator.slice("not ".length) });
      return condition((query) => !affirmed.evaluate(query));
    }
    if (["&&", "and", "||", "or"].includes(operator)) {
      const [first, second] = [this.compileAs("boolean", left, operator), this.compileAs("boolean", right, operator)];
      const needsBoth = operator === "&&" || operator === "and";
      return condition(needsBoth ? (query) => first(query) && second(query) : (query) => first(query) || second(query));
    }
    if (operator === "matches") {
      const text = this.compileAs("text", left, operator);
      // A pattern made from the query would let a client choose what the server compiles.
      if (typeof right.value !== "string") throw new ExpressionError("computes a pattern", "write it in quotes");
      const regex = this.hooks.readRegex(right.value);
      return condition((query) => regex.test(text(query)));
    }
    if (operator === "in" && right.operator === RANGE) {
      const terms = [left, right.left, right.right].map((part) => this.compileAs("number", part, "a range"));
      return condition((query) => {
        const [value, low, high] = terms.map((term) => term(query)) as [number, number, number];
        return Number.isInteger(value) && value >= low && value <= high;
      });
    }
    if (operator === RANGE) throw new ExpressionError("has a range by itself", "use it after in, as in id() in 1..9");
    return this.apply(OPERATORS, operator, [left, right]);
  }

  private compileAs<Wanted extends "boolean" | "text" | "number">(type: Wanted, node: unknown, user: string) {
    const term = this.compile(node);
    if (!fits(term.type, type)) throw new ExpressionError(`gives ${term.type} to ${user}`, `give it a ${type} value`);
    const checked = (query: Query): ExpressionValue => {
      const value = term.evaluate(query);
      if (typeOf(value) !== type) throw new TypeError(`${user} needs a ${type} value`);
      return value;
    };
    return (term.type === type ? term.evaluate : checked) as (
      query: Query,
    ) => { boolean: boolean; text: string; number: number }[Wanted];
  }

  private apply(table: typeof FUNCTIONS, name: string, nodes: readonly unknown[]): Term {
    const signatures = Object.hasOwn(table, name) ? table[name] : undefined;
    if (!signatures) throw new ExpressionError(`uses ${name}, which views lack`, suggest(name, Object.keys(table)));
    const terms = nodes.map((node) => this.compile(node));
    const types = terms.map(({ type }) => type);
    const [signature, ...others] = signatures.filter((candidate) => accepts(candidate, types));
    if (!signature) {
      const accepted = signatures.map(({ takes }) => `(${takes.join(", ")})`).join(" or ");
      throw new ExpressionError(`gives (${types.join(", ")}) to ${name}`, `give it ${accepted}`);
    }
    const isSettled = !types.includes("any");
    return {
      type: others.every(({ gives }) => gives === signature.gives) ? signature.gives : "any",
      evaluate(query) {
        const values = terms.map((term) => term.evaluate(query));
        // Values of two types are simply unequal; anything else that is mistyped is an error.
        const chosen = isSettled || name === "==" || name === "!=" ? signature : choose(signatures, values);
        return chosen.apply(query, ...(values as never[]));
      },
    };
  }
}

function fits(given: Type, wanted: Type): boolean {
  return given === wanted || given === "any" || wanted === "any";
}

function accepts({ takes }: Signature, types: readonly Type[]): boolean {
  return takes.length === types.length && takes.every((wanted, at) => fits(types[at] as Type, wanted));
}

function choose(signatures: readonly Signature[], values: readonly ExpressionValue[]): Signature {
  const signature = signatures.find((candidate) => accepts(candidate, values.map(typeOf)));
  if (!signature) throw new TypeError("an item of a list has the wrong type");
  return signature;
}
