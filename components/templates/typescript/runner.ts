// Knows a test runner. This one is a `run-tests.sh` that prints `PASS name` or `FAIL name: why`, and then `DONE`.

import type { Results, Run, Survey, Test } from "ues:component/runner@2.0.0";
import * as tree from "ues:component/tree@2.0.0";

export const runner = {
  detect(): Survey {
    const checks = tree.files("after").includes("run-tests.sh") ? [{ command: "sh run-tests.sh", dir: "" }] : [];
    return { checks, testFiles: ["run-tests.sh", "**/*.check"], reportFiles: [] };
  },

  read({ output }: Run): Results | undefined {
    const tests = [...output.matchAll(/^(PASS|FAIL) (.+?)(?:: (.*))?$/gm)].map(
      ([, word, name = "", message = ""]): Test => ({ name, status: word === "PASS" ? "passed" : "failed", message }),
    );
    return tests.length > 0 ? { tests, isComplete: /^DONE$/m.test(output) } : undefined;
  },
};
