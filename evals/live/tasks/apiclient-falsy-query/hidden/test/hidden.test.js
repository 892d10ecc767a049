import assert from "node:assert/strict";
import { test } from "node:test";
import { encodeQuery } from "../src/url.js";

test("leaves out only null and undefined", () => {
  assert.equal(encodeQuery({ a: false, b: null, c: "", d: undefined, e: [0, 1, null] }), "a=false&c=&e=0&e=1");
});
