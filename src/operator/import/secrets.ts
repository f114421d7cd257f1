// Keys and passwords go before anything else reads the Corefile, so neither a remark nor the resource can show one.
import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import type { Remarks } from "./remarks.ts";

const SECRET_OPTIONS = [
  { plugin: "tsig", option: "secret", effect: "requests that are signed with this key are refused" },
  { plugin: "tsig", option: "secrets", effect: "requests that are signed with these keys are refused" },
  { plugin: "etcd", option: "credentials", effect: "etcd may refuse to be read" },
];

/** The directive itself stays. Without it, `tsig` would require nothing, and the names of `etcd` would go upstream. */
export function withoutSecrets(directive: Directive, remarks: Remarks): Directive {
  const secrets = SECRET_OPTIONS.filter(({ plugin }) => plugin === directive.name.text);
  if (secrets.length === 0) return directive;
  // CoreDNS reads some options from the rest of another's line, and users forget braces.
  const cut = (line: Line): Line[] => {
    const words = [line.name, ...line.args.map(withoutUser)];
    const secret = secrets.find(({ option }) => words.some(({ text }) => text === option));
    if (secret) {
      const problem = `the "${secret.option}" of ${secret.plugin} is left out: the resource holds no secret, so ${secret.effect}`;
      remarks.gap(line.name, problem, "use the chart, where a Secret can give it");
    }
    const end = secret && words.findIndex(({ text }) => text === secret.option);
    const [name, ...args] = words.slice(0, end);
    return name ? [{ name, args }] : [];
  };
  return { ...(cut(directive)[0] as Line), options: directive.options.flatMap(cut) };
}

/** etcd's client passes over the user and password in a URL, so nothing is lost. */
function withoutUser(word: Token): Token {
  return { ...word, text: word.text.replace(/^(?!unixs?:)(\w+:\/\/)?.*@/s, "$1") };
}
