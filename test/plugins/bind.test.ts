import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";

const ADDRESSES = ["127.0.0.1", "127.0.0.2", "127.0.0.3"];
const host = { addressesOf: (name) => (name === "dummy0" ? ["127.0.0.2", "127.0.0.3", "fe80::1%dummy0"] : undefined) };

test.for([
  { config: "bind 127.0.0.2", served: ["127.0.0.2"] },
  { config: "bind 127.0.0.1\nbind 127.0.0.3 127.0.0.1", served: ["127.0.0.1", "127.0.0.3"] },
  { config: "bind dummy0 {\nexcept FE80:0::1\n}", served: ["127.0.0.2", "127.0.0.3"] },
  { config: "bind 127.0.0.1 127.0.0.2 {\nexcept dummy0\n}", served: ["127.0.0.1"] },
])("$config listens on $served", async ({ config, served }) => {
  const { ask } = await serve(`${config}\nwhoami`, { host });
  const asked = await Promise.allSettled(ADDRESSES.map((server) => ask("a.test", { server })));
  expect(ADDRESSES.filter((_, at) => asked[at].status === "fulfilled")).toEqual(served);
});

test.for([
  ["bind", "at least 1 argument"],
  ["bind eth9", 'Corefile:2: not a valid IP address or interface name: "eth9"'],
  ["bind 127.0.0.1:53", "without a port"],
  ["bind 127.0.0.1 {\nexcept eth9\n}", "Corefile:3: not a valid IP address"],
  ["bind dummy0 {\nexcept dummy0\n}", "no address to listen on"],
])("refuses %j", ([config, message]) => expect(serve(config, { host })).rejects.toThrow(message));

test.for([
  ["bind 127.0.0.1", "it is already defined at"],
  ["", "zone overlap listener capacity"],
])("refuses a bound zone again with %j", ([second, message]) =>
  expect(serve(`. {\nbind 127.0.0.1\n}\n. {\n${second}\n}`)).rejects.toThrow(message),
);
