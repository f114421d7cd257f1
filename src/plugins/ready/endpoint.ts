import { capability } from "../../server/capabilities.ts";
import type { HttpEndpoint } from "../../server/http-endpoints.ts";

export const READY_ENDPOINT = capability<HttpEndpoint>("/ready");
