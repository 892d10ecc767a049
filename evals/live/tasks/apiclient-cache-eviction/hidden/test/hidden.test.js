import assert from "node:assert/strict";
import { test } from "node:test";
import { Cache } from "../src/cache.js";

test("evicts the least recently used", () => {
  const cache = new Cache({ capacity: 3, now: () => 0 });
  for (const key of ["w", "x", "y"]) cache.set(key, key, 100);
  cache.get("x");
  cache.get("w");
  cache.set("z", "z", 100);
  assert.equal(cache.get("y"), undefined);
  cache.set("v", "v", 100);
  assert.deepEqual(
    ["x", "w", "z", "v"].map((key) => cache.get(key)),
    [undefined, "w", "z", "v"],
  );
});

test("a read does not put off expiry", () => {
  let time = 0;
  const cache = new Cache({ now: () => time });
  cache.set("k", 7, 100);
  time = 90;
  assert.equal(cache.get("k"), 7);
  time = 110;
  assert.equal(cache.get("k"), undefined);
});
