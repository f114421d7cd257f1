import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { formatIp, type SocketAddress } from "../dns/ip.ts";
import { nodeHttp } from "./http.ts";

const MAX_CHARACTERS = 32 << 20;

/** A plain GET, without the 10 MiB that `fetch` loads. Undefined if no whole answer came. */
export async function fetchText(
  { address, port }: SocketAddress,
  path: string,
  signal: AbortSignal,
): Promise<{ readonly status: number | undefined; readonly text: string } | undefined> {
  const request = nodeHttp().get({ host: formatIp(address), port, path, signal, agent: false });
  // After the response has begun, reading it fails as well.
  request.on("error", () => {});
  try {
    const [response] = (await once(request, "response")) as [IncomingMessage];
    let text = "";
    for await (const chunk of response.setEncoding("utf8")) {
      text += chunk;
      if (text.length > MAX_CHARACTERS) return undefined;
    }
    return { status: response.statusCode, text };
  } catch {
    return undefined;
  }
}
