// A vitest reporter. It tells .ci/run which tests failed or did not run, as a log's end may be all that is kept.
import { appendFileSync } from "node:fs";

export default class SummaryReporter {
  onTestRunEnd(testModules, unhandledErrors) {
    for (const testModule of testModules) {
      const { children, relativeModuleId: file } = testModule;
      for (const { fullName } of children.allTests("skipped")) {
        appendFileSync(process.env.CI_LEFT_OUT, `skipped the test "${fullName}"\n`);
      }
      for (const suite of [testModule, ...children.allSuites()]) noteFailure(file, suite.errors());
      for (const test of children.allTests("failed")) noteFailure(`${file} > ${test.fullName}`, test.result().errors);
    }
    noteFailure("outside any test", unhandledErrors);
  }
}

function noteFailure(where, [error]) {
  if (error) appendFileSync(process.env.CI_FAILURES, `${where}: ${String(error.message).split("\n")[0]}\n`);
}
