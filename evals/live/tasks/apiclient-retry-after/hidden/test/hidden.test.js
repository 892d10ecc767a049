import assert from "node:assert/strict";
import { test } from "node:test";
import { fakeClient, ok } from "./helpers.js";

test("waits as long as the server asks", async () => {
  const busy = (seconds) => ({ status: 503, headers: { "Retry-After": seconds } });
  const { client, sleeps } = fakeClient([busy("4"), busy("1"), ok(1)]);
  await client.get("/jobs");
  assert.deepEqual(sleeps, [4000, 1000]);
});

test("backs off as before without the header", async () => {
  const { client, sleeps } = fakeClient([{ status: 429 }, ok(1)]);
  await client.get("/jobs");
  assert.deepEqual(sleeps, [100]);
});
