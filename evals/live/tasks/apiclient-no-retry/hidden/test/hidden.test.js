import assert from "node:assert/strict";
import { test } from "node:test";
import { withRetry } from "../src/retry.js";
import { fakeClient, ok } from "./helpers.js";

test("retries until the attempts are used up", async () => {
  const { client, requests } = fakeClient([{ status: 500 }, { status: 429 }, { status: 502 }, ok(1)]);
  await assert.rejects(client.get("/jobs"), { status: 502 });
  assert.equal(requests.length, 3);
});

test("retries a dropped connection", async () => {
  let calls = 0;
  const action = async () => {
    if (++calls < 5) throw Object.assign(new Error("reset"), { code: "ECONNRESET" });
    return "done";
  };
  assert.equal(await withRetry(action, { attempts: 5, sleep: async () => {} }), "done");
});
