import { expect, test } from "vitest";
import { matchesSelector, parseSelector } from "../../src/kube/selector.ts";

test.for([
  ["", true],
  ["app=web", true],
  ["app == web", true],
  ["app=Web", false],
  ["app!=web", false],
  ["absent!=web", true],
  ["app", true],
  ["!app", false],
  ["constructor", false],
  ["empty=", true],
  ["example.com/tier in (back, front),app=web", true],
  ["example.com/tier notin (back,front)", false],
  ["absent notin (a)", true],
  ["app=web, absent", false],
])("the selector %j matches: %s", ([text, expected]) => {
  expect(matchesSelector(parseSelector(text), { app: "web", "example.com/tier": "front", empty: "" })).toBe(expected);
});

test.for(["app=web,", "app web", "app in web", "app in (a", "=web", "app=a=b", "a>1", "-a=b", `a=${"b".repeat(64)}`])(
  "the selector %j is refused",
  (text) => expect(() => parseSelector(text)).toThrow(/is not/),
);
