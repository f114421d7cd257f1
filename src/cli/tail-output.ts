import { recordData } from "../inspect/cache-comparison.ts";
import type { TailedExchange } from "../inspect/tail.ts";
import { printable } from "../text/printable.ts";
import { printableJson } from "../text/printable-json.ts";
import { COLUMNS, elide, paint, type Style, widthOf } from "./output.ts";

const CLIENT_WIDTH = 22;
/** The dash and the five letters that tell a workload's Pods apart. */
const POD_SUFFIX_WIDTH = 6;
const MIN_ANSWER_WIDTH = 7;
const RCODE_STYLES: Readonly<Record<string, Style>> = { NOERROR: "green", NXDOMAIN: "yellow" };

/** Field by field, because scripts rely on these. */
export function asJsonLine(exchange: TailedExchange): string {
  const { time, replica, client, pod, transport, name, type, rcode, answers, ms, plugin, upstream } = exchange;
  return printableJson({ time, replica, client, pod, transport, name, type, rcode, answers, ms, plugin, upstream });
}

export function titleLine(): string {
  return paint("bold", `${"TIME".padEnd(8)} ${"CLIENT".padEnd(CLIENT_WIDTH)} RCODE       MS TYPE NAME`);
}

/** Later lines are not known yet, so the columns are fixed. A wide terminal shows more of the name and the answer. */
export function asTextLine(exchange: TailedExchange, { showsNamespace }: { readonly showsNamespace: boolean }): string {
  const { time, client, pod, name, type, rcode, ms } = exchange;
  const who = pod
    ? elide(printable(showsNamespace ? pod : pod.replace(/.*\//, "")), CLIENT_WIDTH, POD_SUFFIX_WIDTH)
    : printable(client);
  const start = [
    paint("dim", new Date(time).toTimeString().slice(0, 8)),
    who.padEnd(CLIENT_WIDTH),
    paint(RCODE_STYLES[rcode] ?? "red", printable(rcode).padEnd(8)),
    ms.toFixed(ms < 100 ? 1 : 0).padStart(5),
    printable(type).padEnd(4),
  ].join(" ");
  const room = Math.max(COLUMNS, process.stdout.columns ?? 0) - widthOf(start) - 1;
  const shownName = elide(printable(name), room);
  return `${start} ${shownName}${paint("dim", outcome(exchange, room - shownName.length))}`;
}

/** As much as fits of the answer and of where it came from. */
function outcome({ answers, upstream, plugin, rcode }: TailedExchange, room: number): string {
  // The last record is the one at the end of any CNAMEs.
  const [last, ...others] = recordData(answers).map(printable).reverse();
  const source = printable(upstream ? ` via ${upstream}` : plugin && !RCODE_STYLES[rcode] ? ` by ${plugin}` : "");
  if (last === undefined) return source.length <= room ? source : "";
  const more = others.length > 0 ? ` +${others.length}` : "";
  const whole = ` → ${last}${more}${source}`;
  if (whole.length <= room) return whole;
  const width = room - " → ".length - more.length;
  return width >= MIN_ANSWER_WIDTH ? ` → ${elide(last, width)}${more}` : "";
}
