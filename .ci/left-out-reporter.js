// A vitest reporter. It adds each test that did not run to the file in which .ci/run gathers what was left out.
import { appendFileSync } from "node:fs";

export default class LeftOutReporter {
  onTestRunEnd(testModules) {
    for (const { children } of testModules) {
      for (const { fullName } of children.allTests("skipped")) {
        appendFileSync(process.env.CI_LEFT_OUT, `skipped the test "${fullName}"\n`);
      }
    }
  }
}
