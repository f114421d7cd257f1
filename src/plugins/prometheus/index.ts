import {
  type HostPort,
  noArguments,
  oneArgument,
  onlyOne,
  readArguments,
  readOptions,
} from "../../corefile/arguments.ts";
import { readOptionalEndpoint } from "../../corefile/leniency.ts";
import { EXPOSITION_TYPE, exposition } from "../../metrics/exposition.ts";
import { measureHeapSpaces, measureProcess } from "../../metrics/process.ts";
import { capability, FOUND_ZONES, REFUSAL_OBSERVER } from "../../server/capabilities.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Followed } from "../../server/followed.ts";
import type { HttpRoute } from "../../server/http-endpoints.ts";
import type { Plugin } from "../../server/plugin.ts";
import { serveIfPossible } from "../optional-endpoint.ts";
import { describeServer } from "./info.ts";
import { countQueries } from "./queries.ts";
import type { WebConfig } from "./web-config.ts";

const PATH = "/metrics";

interface PrometheusOptions {
  address: HostPort | undefined;
  runtimeMetrics: boolean;
  webConfigFile?: string;
}

export const prometheus: Plugin<Readonly<PrometheusOptions>> = {
  name: "prometheus",
  isRepeatable: true,
  parse(directives, block) {
    const directive = onlyOne(directives);
    const [address] = readArguments(directive, { max: 1 });
    const options: PrometheusOptions = {
      address: address ? readOptionalEndpoint(address, block) : { host: "localhost", port: 9153 },
      runtimeMetrics: false,
    };
    readOptions(directive, {
      runtime_metrics: (option) => (options.runtimeMetrics = noArguments(option)),
      tls: (option) => (options.webConfigFile = oneArgument(option).text),
    });
    return options;
  },
  async create(options, context) {
    if (context.role === "primary") await serveMetrics(options, context);
    context.provide(REFUSAL_OBSERVER, countQueries(context.metrics));
    return (next) => countQueries(context.metrics, context.find(FOUND_ZONES)[0])(next);
  },
};

/** Every address shows the same: all that any block asks for. */
const WANTS_HEAP_SPACES = capability<boolean>("runtime metrics");

async function serveMetrics(
  { address, runtimeMetrics, webConfigFile }: PrometheusOptions,
  context: BuiltInContext,
): Promise<void> {
  describeServer(context);
  context.provide(WANTS_HEAP_SPACES, runtimeMetrics);
  let web: Followed<WebConfig> | undefined;
  const makeRoute = async (): Promise<HttpRoute> => {
    if (webConfigFile !== undefined) {
      const { webConfigReader } = await import("./web-config.ts");
      web = await context.follow(webConfigReader(context.resolvePath(webConfigFile)));
    }
    return metricsRoute(web, context);
  };
  const endpoint = await serveIfPossible(address, PATH, makeRoute, context);
  web?.onPublished(endpoint.renewTls);
}

function metricsRoute(web: Followed<WebConfig> | undefined, context: BuiltInContext): HttpRoute {
  return {
    path: PATH,
    get tls() {
      return web?.value.tls;
    },
    async answer() {
      const others = await context.server.gatherMetrics();
      const heapSpaces = context.findEverywhere(WANTS_HEAP_SPACES).includes(true) ? measureHeapSpaces() : [];
      const body = exposition([...context.metrics.read(), ...measureProcess(), ...heapSpaces], others);
      return { status: 200, body, headers: { ...web?.value.headers, "content-type": EXPOSITION_TYPE } };
    },
  };
}
