import { Document, isMap, type Scalar, visit } from "yaml";
import { printable } from "../../text/printable.ts";
import { DNS_NAME } from "../names.ts";
import type { Imported } from "./index.ts";

/** The resource as YAML. Its comments say what was lost, as the terminal will be forgotten sooner than the file. */
export function printResource({ spec, gaps, notes }: Imported): string {
  const resource = { apiVersion: "operator.portolan.dev/v1", kind: "DNS", metadata: { name: DNS_NAME }, spec };
  // kubectl reads YAML 1.1, in which a zone called "no" is false.
  const document = new Document(resource, { compat: "yaml-1.1", aliasDuplicateObjects: false });
  const service = document.getIn(["spec", "service"]);
  if (isMap(service)) service.commentBefore = " The operator needs the rights of the overlay deploy/adopt for this.";
  visit(document, {
    Scalar(_, node: Scalar) {
      // What `printable` writes for a control character is YAML's own escape, but only within double quotes.
      const text = String(node.value).replaceAll("\n", "");
      if (printable(text) !== text) node.type = "QUOTE_DOUBLE";
    },
  });
  const lines = [
    ...section("Not expressed, so answers may differ:", gaps),
    ...section("Notes:", notes),
    ...document.toString({ lineWidth: 0, blockQuote: "literal", doubleQuotedAsJSON: true }).trimEnd().split("\n"),
  ];
  return lines.map(printable).join("\n");
}

function section(heading: string, items: readonly string[]): string[] {
  return items.length === 0 ? [] : [`# ${heading}`, ...items.map((item) => `# - ${item}`)];
}
