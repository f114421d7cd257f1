import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/scratch.ts";
import { CHART, describeWithHelm, EVERYTHING, render } from "./chart.ts";

describeWithHelm("values of the first release", () => {
  test.for([{}, EVERYTHING, { autoscaler: { enabled: true } }])("need no key that came later (%#)", (values) => {
    const chart = scratchFolder().directory;
    cpSync(CHART, chart, { recursive: true });
    cpSync(new URL("released-values.yaml", import.meta.url), join(chart, "values.yaml"));
    const resources = { requests: { cpu: "100m", memory: "70Mi" }, limits: { memory: "170Mi" } };
    expect(render(values, { chart }).all).toEqual(render({ ...values, snapshot: { enabled: false }, resources }).all);
  });

  test.for([
    [{ limits: { cpu: 1 } }, { requests: { cpu: "100m", memory: "70Mi" }, limits: { cpu: 1, memory: "170Mi" } }],
    [{ requests: { cpu: "50m" }, limits: null }, { requests: { cpu: "50m", memory: "70Mi" } }],
    [{ requests: null, limits: { memory: "1Gi" } }, { limits: { memory: "1Gi" } }],
    [{ limits: { memory: null } }, { requests: { cpu: "100m", memory: "70Mi" }, limits: {} }],
    [null, {}],
  ])("merge resources %j with the same defaults", ([resources, expected]) => {
    expect(render({ resources }).container.resources).toEqual(expected);
  });

  test("may remove a default with null", () => {
    const { pod } = render({ nodeSelector: null, tolerations: null, priorityClassName: null, extraEnv: null });
    expect(Object.keys(pod).filter((field) => /nodeSelector|tolerations|priority/.test(field))).toEqual([]);
  });
});
