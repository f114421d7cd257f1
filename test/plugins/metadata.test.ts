import { expect, test, vi } from "vitest";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

test.for([
  { does: "labels the block's names", config: "metadata", view: "inner", knowsUpstream: true },
  { does: "labels the names in its zones", config: "metadata a.test", view: "inner", knowsUpstream: true },
  { does: "gives other names only late labels", config: "metadata b.test", view: "-", knowsUpstream: true },
  { does: "is needed for any label", config: "", view: "-", knowsUpstream: false },
])("metadata $does", async ({ config, view, knowsUpstream }) => {
  const { address } = await startUpstream();
  const { ask, log } = await serve(
    `${config}\nview inner\nlog . "{/view/name} {/forward/upstream}"\nforward . ${address}`,
  );
  await ask("a.test");
  await vi.waitFor(() => expect(log).toContain(`[INFO] ${view} ${knowsUpstream ? address : "-"}`));
});

test("labels are there when a view is tested, and do not pass to the next block", async () => {
  const { ask, log } = await serve(`. {
      metadata
      view first {
        expr metadata('view/name') == 'first' && type() == 'A'
      }
      log . "{type} {/view/name}"
    }
    . {
      log . "{type} {/view/name}"
    }`);
  await ask("a.test A");
  await ask("a.test MX");
  await vi.waitFor(() => expect(log).toEqual(["[INFO] A first", "[INFO] MX -"]));
});
