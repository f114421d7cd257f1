// Nothing has type-checked a user's plugin, and it may be built on another copy of this package.
import { ConfigErrors } from "../corefile/config-error.ts";
import type { Directive } from "../corefile/syntax.ts";
import { withinTime } from "../scheduling/waiting.ts";
import type { BuiltInContext } from "../server/context.ts";
import type { Handler, Middleware } from "../server/handler.ts";
import { attempt } from "../server/hooks.ts";
import { type Outcome, Reply, type Result, SealedReply } from "../server/outcome.ts";
import type { Plugin, PluginEntry } from "../server/plugin.ts";
import type { Context, UserPlugin } from "../server/promised.ts";
import { TransferStream } from "../server/transfer.ts";
import { quote } from "../text/printable.ts";
import { closest } from "../text/suggest.ts";

/** The first load has no old one to serve meanwhile, and no later edit takes its place. */
const LOAD_LIMIT_MS = 60_000;
const OUTCOME_KINDS: ReadonlySet<unknown> = new Set<Outcome["kind"]>(["reply", "failure", "silence"]);

/** Puts a plugin in the place that it names. Throws an Error that says what is wrong with it. */
export function withUserPlugin(entries: readonly PluginEntry[], candidate: unknown): readonly PluginEntry[] {
  const plugin = validated(candidate);
  const { name, before, after } = plugin;
  const vacancy = entries.find((other) => other.name === name);
  if (vacancy?.load && !vacancy.yieldsToUser)
    throw new Error(`there is already a plugin named "${name}"; rename this one`);
  const entry: PluginEntry = {
    name,
    load: async () => (vacancy?.load ? hidingBuiltIn(guarded(plugin)) : guarded(plugin)),
  };

  const neighbour = before ?? after;
  if (neighbour === undefined) {
    if (vacancy && !vacancy.retired) return entries.with(entries.indexOf(vacancy), entry);
    throw new Error(
      `the plugin "${name}" names no place in the order; give it "before" or "after", as in before: "cache"`,
    );
  }
  const others = entries.filter((other) => other !== vacancy);
  const names = others.map((other) => other.name);
  if (!names.includes(neighbour)) {
    const guess = closest(String(neighbour), names);
    const suggestion = guess ? `did you mean "${guess}"?` : "name a built-in plugin, or one that is loaded earlier";
    throw new Error(
      `the plugin "${name}" is placed next to ${quote(String(neighbour))}, which is no plugin; ${suggestion}`,
    );
  }
  return others.toSpliced(names.indexOf(neighbour) + (before === undefined ? 1 : 0), 0, entry);
}

/** Warns wherever a Corefile names the plugin. */
function hidingBuiltIn(plugin: Plugin): Plugin {
  const problem = `the plugin "${plugin.name}" from -load is used in the place of the built-in one`;
  return {
    ...plugin,
    parse(directives, block) {
      const [{ name: at }] = directives as readonly [Directive];
      block.warn({ at, problem, suggestion: "rename it, or stop loading it to get the built-in one" });
      return plugin.parse(directives, block);
    },
  };
}

export function validated(candidate: unknown): UserPlugin {
  if (typeof candidate !== "object" || candidate === null) {
    throw new Error('its default export is not a plugin; export an object with "name", "parse" and "create"');
  }
  const plugin = candidate as UserPlugin;
  const { name } = plugin;
  if (typeof name !== "string" || !/^[a-z][\w-]*$/i.test(name) || name === "import") {
    throw new Error('the plugin needs a "name" that can be a directive: a letter, then letters, digits, "_" or "-"');
  }
  for (const method of ["parse", "create"] as const) {
    if (typeof plugin[method] !== "function") throw new Error(`the plugin "${name}" has no "${method}" function`);
  }
  if (plugin.before !== undefined && plugin.after !== undefined) {
    throw new Error(`the plugin "${name}" has both "before" and "after"; keep one`);
  }
  return plugin;
}

export function guarded(plugin: UserPlugin): Plugin {
  return {
    name: plugin.name,
    isFromUser: true,
    parse: (directives, block) =>
      adoptingErrors(() => withinTime(LOAD_LIMIT_MS, "parse", plugin.parse(directives, block))),
    async create(options, context) {
      const middleware = await adoptingErrors(() => create(plugin, options, context));
      if (middleware === undefined) return undefined;
      if (typeof middleware !== "function")
        throw new Error("create must return (next) => (query) => outcome, or nothing");
      return guardedMiddleware(plugin.name, middleware);
    },
  };
}

/** Gives the plugin what is promised to it and no more. */
function create(plugin: UserPlugin, options: unknown, context: BuiltInContext): Promise<Middleware | undefined> {
  const { role, log, metrics, resolvePath, shared, onShutdown } = context;
  const unfinished = new Set<Promise<unknown>>();
  const limited = <Value>(what: string, work: Value): Promise<Awaited<Value>> => {
    const step = withinTime(LOAD_LIMIT_MS, what, work);
    unfinished.add(step);
    step.finally(() => unfinished.delete(step)).catch(() => {});
    return context.waitFor(() => `${what} of the plugin ${plugin.name}`, step);
  };
  // A load that is given up does not wait for the plugin, which must still not be stopped before it has started.
  const stop = (hook: () => unknown): unknown => {
    if (unfinished.size === 0) return hook();
    void Promise.allSettled(unfinished).then(() => attempt({ run: hook, log }));
  };
  const given: Context = {
    ...{ role, log, metrics, resolvePath, shared, onShutdown },
    onStart: (hook) => context.onStart(() => limited("onStart", hook())),
    onServing: (hook) => context.onServing(() => hook()),
    onStop: (hook) => context.onStop(() => stop(hook)),
    every: (intervalMs, work) => context.every(intervalMs, () => work()),
  };
  return limited("create", plugin.create(options, given));
}

/** A ConfigError from another copy of the package is no instance of ours. */
async function adoptingErrors<Value>(work: () => Value): Promise<Awaited<Value>> {
  try {
    return await work();
  } catch (error) {
    const complaints = (error as Partial<ConfigErrors> | undefined)?.complaints;
    throw Array.isArray(complaints) ? new ConfigErrors(complaints) : error;
  }
}

/** A transfer is encoded piece by piece, when it is too late to turn a fault into a SERVFAIL. */
function isOutcome(value: Result | undefined): value is Outcome {
  const outcome = value as Outcome | undefined;
  if (outcome?.kind !== "transfer") return OUTCOME_KINDS.has(outcome?.kind);
  const { records } = outcome;
  if (!Array.isArray(records)) return records instanceof TransferStream;
  return records.every(({ name, data }) => typeof name === "string" && typeof data === "string");
}

/** A copy made with `{ ...reply }` has lost its methods. */
function adopted(outcome: Outcome): Outcome {
  if (outcome.kind !== "reply" || outcome instanceof Reply) return outcome;
  const { rcode, flags, answer, authority, additional, options, wire } = outcome as Reply;
  const reply = new Reply(rcode, flags, answer, authority, additional, options);
  return wire ? new SealedReply(reply, wire) : reply;
}

/** Makes any fault a failure here, so that it is logged once and the plugins before this one see an outcome. */
function guardedMiddleware(name: string, middleware: Middleware): Middleware {
  const checked = (value: Outcome | undefined): Outcome => {
    if (isOutcome(value)) return adopted(value);
    throw new TypeError(`${name} returned no outcome; return next(query), or a reply such as query.answer(records)`);
  };
  return (next): Handler => {
    const handler = middleware(next);
    if (typeof handler !== "function") throw new TypeError("create must return (next) => (query) => outcome");
    return (query) => {
      const result = handler(query);
      if (isOutcome(result)) return adopted(result);
      // Another library's promise is as good as a native one.
      return Promise.resolve(result)
        .then(checked)
        .catch((error) => query.trace.entrance.recover(error, query));
    };
  };
}
