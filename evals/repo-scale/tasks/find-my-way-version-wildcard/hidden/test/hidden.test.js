const assert = require("node:assert/strict");
const { test } = require("node:test");
const FindMyWay = require("../");

test("a wildcard picks the highest minor version", () => {
  for (const versions of [
    ["3.2.0", "3.11.0", "3.7.0"],
    ["3.11.0", "3.7.0", "3.2.0"],
  ]) {
    const router = FindMyWay();
    for (const version of versions) router.on("GET", "/items", { constraints: { version } }, () => version);
    const pick = (version) => router.find("GET", "/items", { version }).handler();
    assert.deepEqual(["3.x", "3.x.x", "3.7.x", "3.2.0"].map(pick), ["3.11.0", "3.11.0", "3.7.0", "3.2.0"]);
  }
});
