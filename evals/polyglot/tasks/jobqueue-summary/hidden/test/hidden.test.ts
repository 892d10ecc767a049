import assert from "node:assert/strict";
import { test } from "node:test";
import { summarize } from "../src/report.ts";
import type { Outcome } from "../src/types.ts";

const summary = (...outcomes: Outcome[]) => summarize(new Map(outcomes.map((outcome, i) => [`job${i}`, outcome])));

test("counts the outcomes in a fixed order", () => {
  assert.equal(summary("skipped", "failed", "done", "failed"), "1 done, 2 failed, 1 skipped");
  assert.equal(summary("skipped", "failed"), "1 failed, 1 skipped");
  assert.equal(summary("done", "done"), "2 done");
  assert.equal(summary(), "no jobs");
});
