import { expect, test, vi } from "vitest";
import { parseCorefile } from "../../src/corefile/parse.ts";
import { multisocket } from "../../src/plugins/multisocket/index.ts";
import { startPortolan } from "../support/process.ts";

const machine = vi.hoisted(() => ({ cores: 1 }));
vi.mock("node:os", async (original) => ({ ...(await original()), availableParallelism: () => machine.cores }));

function read(text) {
  const warnings = [];
  const { directives } = parseCorefile(`. {\n${text}\n}`, "Corefile").blocks[0];
  const options = multisocket.parse(directives, { warn: (complaint) => warnings.push(complaint) });
  return { threads: multisocket.settings(options).threads, warns: warnings.length > 0 };
}

test.for([
  { text: "multisocket", cores: 2, threads: 2, warns: false },
  { text: "multisocket", cores: 96, threads: 4, warns: false },
  { text: "multisocket 8", cores: 2, threads: 8, warns: false },
  { text: "multisocket 1024", cores: 2, threads: 64, warns: true },
])("$text on $cores cores gives $threads threads", ({ text, cores, ...expected }) => {
  machine.cores = cores;
  expect(read(text)).toEqual(expected);
});

test.for([
  ["multisocket 0", "from 1 to 1024"],
  ["multisocket many", "not a whole number"],
  ["multisocket\nmultisocket", "only be used once"],
])("refuses %j", ([text, message]) => expect(() => read(text)).toThrow(message));

test("the threads share one log, one set of endpoints and summed metrics", async () => {
  const { ask, get, log, metric } = await startPortolan(
    "multisocket 3\nhealth 127.0.0.1:{$HEALTH_PORT}\nprometheus 127.0.0.1:{$METRICS_PORT}\nreload\nlog\nwhoami",
  );
  await Promise.all(Array.from({ length: 60 }, () => ask("a.test")));
  expect(await metric("coredns_dns_requests_total")).toBe(60);
  expect(await metric("coredns_build_info")).toBe(1);
  expect((await get("HEALTH_PORT", "/health")).status).toBe(200);
  await expect.poll(() => log.filter((line) => line.includes("a.test.")).length).toBe(60);
  expect(log.filter((line) => line.includes("Running configuration"))).toHaveLength(1);
});
