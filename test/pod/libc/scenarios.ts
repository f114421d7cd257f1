// Each is a name, a resolv.conf, and what the servers say. See observe.js for the scripts.

const [ONE, TWO, THREE, FOUR] = ["127.0.0.2", "127.0.0.3", "127.0.0.4", "127.0.0.5"];
const SEARCH = "search a.test b.test";
const FAST = "options timeout:1";
const LONG = `${"x".repeat(60)}.`.repeat(3);

function scenario(does, name, lines, first = {}, others = {}) {
  const conf = typeof lines === "string" ? lines : `${[`nameserver ${ONE}`, ...lines].join("\n")}\n`;
  return { does, name, conf, servers: { [ONE]: first, ...others } };
}

const onFirstSuffix = (word) =>
  scenario(`${word} under the first suffix`, "web", [SEARCH, FAST], { "web.a.test": word, "web.b.test": "address" });

const onOneType = (type, word) =>
  scenario(`${word} for ${type} alone`, "web", [SEARCH, FAST], {
    [`web.a.test ${type}`]: word,
    "web.a.test": "address",
  });

const onFirstServer = (word) =>
  scenario(
    `${word} from the first of two servers`,
    "web",
    [`nameserver ${TWO}`, SEARCH, FAST],
    { "*": word },
    {
      [TWO]: { "web.b.test": "address" },
    },
  );

export const SCENARIOS = [
  scenario("a name that is nowhere", "web", [SEARCH]),
  scenario("fewer dots than ndots", "www.example.com", [SEARCH, "options ndots:5"], { "www.example.com": "address" }),
  scenario("as many dots as ndots", "web.shop", [SEARCH], { "web.shop.b.test": "address" }),
  scenario("ndots:0", "web", [SEARCH, "options ndots:0"], { "web.a.test": "address" }),
  scenario("a final dot", "web.", [SEARCH], { "web.a.test": "address" }),
  scenario("ndots twice on a line", "web.shop", [SEARCH, "options ndots:2 ndots:1"]),
  scenario("ndots that is not a number", "web", [SEARCH, "options ndots:many"]),
  ...["nodata", "alias", "referral", "SERVFAIL", "REFUSED", "NOTIMP", "FORMERR", "silence"].map(onFirstSuffix),
  ...["nodata", "NXDOMAIN", "SERVFAIL", "silence"].flatMap((word) => [onOneType("A", word), onOneType("AAAA", word)]),
  ...["SERVFAIL", "REFUSED", "FORMERR", "silence"].map(onFirstServer),
  scenario("a refusal of the name as it is", "web.shop", [SEARCH, FAST], { "web.shop": "REFUSED", "*": "address" }),
  scenario("a port that is closed", "web", `nameserver ${TWO}\n${SEARCH}\n${FAST}\n`),
  scenario("a closed port, then a server", "web", `nameserver ${TWO}\nnameserver ${ONE}\n${SEARCH}\n`),
  scenario(
    "a fourth nameserver",
    "web.",
    [...[TWO, THREE, FOUR].map((ip) => `nameserver ${ip}`), FAST],
    { "*": "REFUSED" },
    {
      [TWO]: { "*": "REFUSED" },
      [THREE]: { "*": "REFUSED" },
      [FOUR]: { "*": "address" },
    },
  ),
  scenario("no nameserver", "web", `${SEARCH}\n`, {}, { "127.0.0.1": { "web.b.test": "address" } }),
  scenario("attempts:3", "web.", [FAST, "options attempts:3"], { "*": "REFUSED" }),
  scenario("use-vc, edns0 and trust-ad", "web", [SEARCH, "options use-vc edns0 trust-ad"], { "web.b.test": "address" }),
  scenario("single-request", "web", [SEARCH, FAST, "options single-request"], { "web.a.test A": "SERVFAIL" }),
  scenario("no-tld-query and no-aaaa", "web", [SEARCH, "options no-tld-query no-aaaa"]),
  scenario("a suffix that makes the name too long", `${LONG}web`, [
    `search ${"y".repeat(63)}.example b.test`,
    "options ndots:5",
  ]),
  scenario("a search line of 255 bytes", "web", [`search a.test ${LONG}${"z".repeat(58)}`]),
  scenario("a search line of 254 bytes", "web", [`search a.test ${LONG}${"z".repeat(57)}`]),
  scenario("a domain line", "web", [SEARCH, "domain c.test d.test"]),
  scenario("a bare search line", "web", [SEARCH, "search"]),
  scenario("an indented line", "web", [SEARCH, "  search c.test"]),
  scenario("tabs, final dots, repeats and a trailing comment", "web", ["search\ta.test.\ta.test # b.test"]),
  scenario("CRLF", "web", `nameserver ${ONE}\r\n${SEARCH}\r\n`, {}, { "127.0.0.1": {} }),
  // explain follows musl 1.2.4 and later here, and the installed one may be older.
  { ...scenario("a truncated reply", "web", [SEARCH], { "web.a.test": "big" }), only: "glibc" },
  { ...scenario("the root among the suffixes", "web", ["search a.test . b.test"]), only: "glibc" },
];
