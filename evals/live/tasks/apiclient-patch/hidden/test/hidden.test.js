import assert from "node:assert/strict";
import { test } from "node:test";
import { fakeClient, ok } from "./helpers.js";

test("patch sends a body and takes options", async () => {
  const { client, requests } = fakeClient([ok({ role: "admin" })]);
  const result = await client.patch(
    "/users/4",
    { role: "admin" },
    { query: { notify: 1 }, headers: { "If-Match": "v3" } },
  );
  assert.deepEqual(result, { role: "admin" });
  const [{ method, url, body, headers }] = requests;
  assert.deepEqual([method, url, body], ["PATCH", "https://api.test/v1/users/4?notify=1", '{"role":"admin"}']);
  assert.equal(headers["if-match"], "v3");
});
