import { compileRegex, type Regex, RegexError } from "../text/regex.ts";
import { ConfigError } from "./config-error.ts";
import type { Token } from "./syntax.ts";

export function readRegex(token: Token): Regex {
  try {
    return compileRegex(token.text);
  } catch (error) {
    throw error instanceof RegexError ? new ConfigError(token, error.problem, error.suggestion) : error;
  }
}
