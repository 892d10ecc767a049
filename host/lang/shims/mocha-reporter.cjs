// A reporter for every version of Mocha that writes each test's outcome as a line of JSON, and prints the failures.

const { appendFileSync } = require("node:fs");

const report = process.env.UES_REPORT;
const write = (record) => appendFileSync(report, `${JSON.stringify(record)}\n`);

module.exports = function reporter(runner) {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  const record = (status) => (test, error) => {
    const name = test.fullTitle();
    const message = error ? `${error.message}\n${error.stack ?? ""}` : "";
    counts[status] += 1;
    globalThis.uesTrace?.book(!error);
    if (error) process.stdout.write(`FAIL ${name}\n${message}\n\n`);
    write({ type: "case", file: test.file ?? test.parent?.file, name, status, message });
  };
  runner.on("test", () => globalThis.uesTrace?.start());
  runner.on("pass", record("passed"));
  runner.on("fail", record("failed"));
  runner.on("pending", record("skipped"));
  runner.on("end", () => {
    process.stdout.write(`${counts.passed} passing, ${counts.failed} failing, ${counts.skipped} pending\n`);
    write({ type: "done" });
  });
};
