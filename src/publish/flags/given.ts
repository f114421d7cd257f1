import type { Environment } from "../../text/environment.ts";
import { InputError } from "../../text/input-error.ts";
import { quote } from "../../text/printable.ts";
import type { Arguments } from "./arguments.ts";
import { FlagError, type ValueOf, variableOf } from "./flag.ts";
import { FLAGS, type FlagName } from "./table.ts";

type Value<Name extends FlagName> = ValueOf<(typeof FLAGS)[Name]>;

/** The flags as the arguments, or else the variables, give them. A value is checked only when it is asked for. */
export class GivenFlags {
  readonly #arguments: Arguments["texts"];
  readonly #env: Environment;

  constructor({ texts }: Arguments, env: Environment) {
    this.#arguments = texts;
    this.#env = env;
  }

  has(name: FlagName): boolean {
    return this.#texts(name).length > 0;
  }

  get<Name extends FlagName>(name: Name): Value<Name> {
    const { form, defaults } = FLAGS[name];
    const texts = this.has(name) ? this.#texts(name) : defaults;
    const values = [...new Set(texts.map((text) => this.#read(name, text)))];
    if (form === "list") return values as Value<Name>;
    if (values.length > 1) throw this.fault(name, "it is given more than once, and takes one value");
    return values[0] as Value<Name>;
  }

  /** `when` follows "is required" in the error. */
  require<Name extends FlagName>(name: Name, when = ""): NonNullable<Value<Name>> {
    if (!this.has(name)) throw new FlagError(`--${name} (or ${variableOf(name)}) is required ${when}`.trimEnd());
    return this.get(name) as NonNullable<Value<Name>>;
  }

  /** As the user wrote it: the flag, or its variable. */
  label(name: FlagName): string {
    return this.#arguments.has(name) || !this.has(name) ? `--${name}` : `${variableOf(name)} (--${name})`;
  }

  fault(name: FlagName, problem: string): FlagError {
    return new FlagError(`${this.label(name)}: ${problem}`);
  }

  /** Turns an InputError of `check` into a FlagError about this flag. */
  async blaming<Result>(name: FlagName, check: () => Promise<Result>): Promise<Result> {
    return check().catch((error: unknown) => {
      throw error instanceof InputError ? this.fault(name, error.message) : error;
    });
  }

  #texts(name: FlagName): string[] {
    const variable = this.#env[variableOf(name)] ?? "";
    const texts = this.#arguments.get(name) ?? (FLAGS[name].form === "list" ? variable.split("\n") : [variable]);
    // What comes from a file or a Secret often ends in a line end.
    return [...new Set(texts.map((text) => text.trim()).filter(Boolean))];
  }

  #read(name: FlagName, text: string): unknown {
    const { type } = FLAGS[name];
    // Showing the value could show the other flag's secret, and taking it would lose that flag.
    if (/\s--[a-z]/.test(text))
      throw this.fault(name, "its value holds another flag; give each an argument of its own");
    try {
      return type.read(text);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      throw this.fault(name, `cannot use ${type.isSecret ? "its value" : quote(text)}: ${error.message}`);
    }
  }
}
