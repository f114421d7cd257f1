export interface ScreenSize {
  readonly columns: number;
  readonly lines: number;
}

const [HOME, CLEAR_LINE, CLEAR_BELOW] = ["\x1b[H", "\x1b[K", "\x1b[J"];
/** Another screen, as a pager has, with no cursor, on which long lines are cut. */
const [ENTER, LEAVE] = ["\x1b[?1049h\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h\x1b[?1049l"];

/** The whole terminal, drawn over without flicker. The last picture is left behind, to copy from. */
export class Screen {
  #draw: (size: ScreenSize) => readonly string[] = () => [];

  /** Undefined if the output is no terminal that can do this. */
  static open(): Screen | undefined {
    return process.stdout.isTTY && process.env.TERM !== "dumb" ? new Screen() : undefined;
  }

  private constructor() {
    process.stdout.write(ENTER);
    process.stdout.on("resize", () => this.show(this.#draw));
    process.on("exit", () => process.stdout.write(`${LEAVE}\r${CLEAR_LINE}${this.#lines().join("\n")}\n`));
  }

  show(draw: (size: ScreenSize) => readonly string[]): void {
    this.#draw = draw;
    const lines = this.#lines().map((line) => CLEAR_LINE + line);
    process.stdout.write(`${HOME}${lines.join("\n")}\n${CLEAR_BELOW}`);
  }

  #lines(): readonly string[] {
    // A terminal that has not been told its size says 0. The last line is for the cursor.
    const size = { columns: process.stdout.columns || 80, lines: (process.stdout.rows || 24) - 1 };
    return this.#draw(size).slice(0, size.lines);
  }
}
