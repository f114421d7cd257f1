import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { fitted } from "../../src/cli/output.ts";
import { commandLines, suggestionsFor } from "../../src/cli/suggestions.ts";
import { widest } from "./support.ts";

const options = {
  dnsNamespace: "edge",
  dnsSelector: "app in (a, b)",
  kubeconfig: "/home/o'neil/my config",
  context: "prod",
};

test("a long suggestion reaches a shell with the options that the user gave", () => {
  const command = suggestionsFor(options, "/bin/kubectl-portolan")("portolan top --client 10.0.0.1");
  const text = commandLines(command, "  ", 50).join("\n");
  expect(widest(text)).toBeLessThanOrEqual(50);
  expect(execFileSync("sh", ["-c", `printf '%s|' ${text}`], { encoding: "utf8" })).toBe(
    "kubectl|portolan|top|--client|10.0.0.1|--dns-namespace|edge|--dns-selector|app in (a, b)|" +
      "--kubeconfig|/home/o'neil/my config|--context|prod|",
  );
});

test("kubectl gets only the options that it knows", () => {
  const suggest = suggestionsFor({ admin: [{ text: ":8153" }], context: "prod" });
  expect(suggest("kubectl get pods")).toBe("kubectl get pods --context prod");
});

test("a warning is broken on a terminal, and stays one line elsewhere", () => {
  const warning = "word ".repeat(50).trim();
  expect(widest(fitted(warning, "warning: ", { isTTY: true, columns: 200 }))).toBeLessThanOrEqual(100);
  expect(fitted(warning, "warning: ", {})).toBe(`warning: ${warning}`);
});
