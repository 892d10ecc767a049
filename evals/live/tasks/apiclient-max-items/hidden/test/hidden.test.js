import assert from "node:assert/strict";
import { test } from "node:test";
import { listAll } from "../src/paging.js";
import { fakeClient, ok } from "./helpers.js";

async function list(options) {
  const { client, requests } = fakeClient([
    ok({ items: [1, 2, 3], nextCursor: "b" }),
    ok({ items: [4, 5, 6], nextCursor: "c" }),
    ok({ items: [7] }),
  ]);
  return [await listAll(client, "/users", options), requests.length];
}

test("stops once it has enough", async () => {
  assert.deepEqual(await list({ maxItems: 2 }), [[1, 2], 1]);
  assert.deepEqual(await list({ maxItems: 3 }), [[1, 2, 3], 1]);
  assert.deepEqual(await list({ maxItems: 5, query: { team: "red" } }), [[1, 2, 3, 4, 5], 2]);
});

test("otherwise reads to the end", async () => {
  assert.deepEqual(await list({ maxItems: 99 }), [[1, 2, 3, 4, 5, 6, 7], 3]);
  assert.deepEqual(await list(), [[1, 2, 3, 4, 5, 6, 7], 3]);
});
