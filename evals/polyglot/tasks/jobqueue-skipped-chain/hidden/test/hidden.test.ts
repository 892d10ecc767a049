import assert from "node:assert/strict";
import { test } from "node:test";
import { runAll } from "../src/runner.ts";

test("nothing downstream of a failure runs", async () => {
  const ran: string[] = [];
  const job = (name: string, ...needs: string[]) => ({
    name,
    needs,
    run: () => {
      ran.push(name);
    },
  });
  const fetch = { name: "fetch", run: () => Promise.reject(new Error("offline")) };
  const results = await runAll([
    fetch,
    job("a", "fetch"),
    job("b", "a"),
    job("c", "docs", "b"),
    job("docs"),
    job("site", "docs"),
  ]);
  assert.deepEqual(ran, ["docs", "site"]);
  assert.deepEqual(
    ["fetch", "a", "b", "c"].map((name) => results.get(name)),
    ["failed", "skipped", "skipped", "skipped"],
  );
});
