const words = (tokens) => tokens.map(({ text }) => text).join(" ");
const line = ({ name, args }) => words([name, ...args]);
const directive = (one) => (one.options.length > 0 ? `${line(one)} [${one.options.map(line).join("; ")}]` : line(one));

/** Each block on one line: `KEYS: DIRECTIVE; DIRECTIVE [OPTION; OPTION]`. */
export function outline({ blocks }) {
  return blocks.map(({ keys, directives }) => `${words(keys)}: ${directives.map(directive).join("; ")}`);
}
