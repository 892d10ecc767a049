import assert from "node:assert/strict";
import { test } from "node:test";
import { sortBy } from "../src/table.js";

const sorted = (values, options) =>
  sortBy(
    values.map((v) => ({ v })),
    "v",
    options,
  ).map((record) => record.v);

test("sorts numbers by value", () => {
  assert.deepEqual(sorted(["21", "-3", "2.5", "-12", "2.25"]), ["-12", "-3", "2.25", "2.5", "21"]);
  assert.deepEqual(sorted(["8", "64", "512"], { descending: true }), ["512", "64", "8"]);
});

test("sorts other columns as text", () => {
  assert.deepEqual(sorted(["pear", "3", "20", "fig"]), ["20", "3", "fig", "pear"]);
});
