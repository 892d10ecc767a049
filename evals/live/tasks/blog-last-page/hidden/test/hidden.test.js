import assert from "node:assert/strict";
import { test } from "node:test";
import { paginate } from "../src/paginate.js";

const sizes = (count, perPage) => paginate(Array(count).fill("post"), perPage).map((page) => page.items.length);

test("pages hold every item, and no page is spare", () => {
  assert.deepEqual(sizes(11, 10), [10, 1]);
  assert.deepEqual(sizes(14, 4), [4, 4, 4, 2]);
  assert.deepEqual(sizes(9, 3), [3, 3, 3]);
  assert.deepEqual(sizes(0, 3), [0]);
});
