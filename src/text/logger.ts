/** Each call writes one line. Control characters in the text are escaped by the logger, not by its caller. */
export interface Logger {
  debug(text: string): void;
  info(text: string): void;
  warning(text: string): void;
  error(text: string): void;
}
