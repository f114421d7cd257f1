import { LineLogger, type LogFormat } from "./logger.ts";

export async function loggerClass(format: LogFormat): Promise<typeof LineLogger> {
  return format === "json" ? (await import("./json.ts")).JsonLogger : LineLogger;
}
