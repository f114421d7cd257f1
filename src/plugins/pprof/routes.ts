// The paths of Go's net/http/pprof that have a meaning here.
import { MAX_PROFILE_SECONDS, type ProfileRequest } from "../../profile/request.ts";
import type { HttpRoute } from "../../server/http-endpoints.ts";
import { type HttpAnswer, respond } from "../../server/http-response.ts";
import { InputError } from "../../text/input-error.ts";

const ROOT = "/debug/pprof";
/** Go answers for the heap at once, so its clients do not expect to wait. */
const DEFAULT_SECONDS = { cpu: 30, heap: 1 };

const INDEX = `<!doctype html>
<title>${ROOT}/</title>
<p>Profiles for <code>go tool pprof</code>. Each takes up to ${MAX_PROFILE_SECONDS} seconds.
<ul>
<li><a href="profile?seconds=30">profile</a>: where the CPU time goes
<li><a href="heap?seconds=30">heap</a>: the memory in use, and which functions added to it meanwhile
</ul>
`;

export const ROUTES: readonly HttpRoute[] = [
  { path: ROOT, answer: () => ({ status: 302, headers: { location: `${ROOT}/` }, body: "" }) },
  {
    path: `${ROOT}/`,
    answer: () => ({ status: 200, headers: { "content-type": "text/html; charset=utf-8" }, body: INDEX }),
  },
  profileRoute("profile", "cpu"),
  profileRoute("heap", "heap"),
];

function profileRoute(name: string, kind: ProfileRequest["kind"]): HttpRoute {
  return {
    path: `${ROOT}/${name}`,
    async answerSlowly(response, parameters, left) {
      const seconds = Number(parameters.get("seconds") || DEFAULT_SECONDS[kind]);
      if (!(seconds > 0 && seconds <= MAX_PROFILE_SECONDS))
        return respond(response, refusal(400, `seconds must be above 0 and at most ${MAX_PROFILE_SECONDS}`));
      const { takeProfile } = await import("../../profile/take.ts");
      try {
        const file = await takeProfile({ kind, seconds }, left);
        const disposition = `attachment; filename="${name}"`;
        response.sendDate = false;
        response.writeHead(200, { "content-type": "application/octet-stream", "content-disposition": disposition });
        response.end(file);
      } catch (error) {
        if (error instanceof InputError) await respond(response, refusal(500, error.message));
        else if (!left.aborted) throw error;
      }
    },
  };
}

/** With this header, `go tool pprof` shows the text. */
function refusal(status: number, problem: string): HttpAnswer {
  return { status, headers: { "x-go-pprof": "1" }, body: `${problem}\n` };
}
