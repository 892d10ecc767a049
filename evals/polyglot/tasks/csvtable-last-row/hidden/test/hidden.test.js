import assert from "node:assert/strict";
import { test } from "node:test";
import { parseRows } from "../src/read.js";

test("keeps the last row, and invents none", () => {
  assert.deepEqual(parseRows("id\n7"), [["id"], ["7"]]);
  assert.deepEqual(parseRows("a,b\n1,"), [
    ["a", "b"],
    ["1", ""],
  ]);
  assert.deepEqual(parseRows("a,b\n1,2\n"), [
    ["a", "b"],
    ["1", "2"],
  ]);
  assert.deepEqual(parseRows(""), []);
});
