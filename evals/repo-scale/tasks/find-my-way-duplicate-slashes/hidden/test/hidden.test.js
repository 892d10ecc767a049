const assert = require("node:assert/strict");
const { test } = require("node:test");
const FindMyWay = require("../");

test("every run of slashes counts as one", () => {
  const router = FindMyWay({ ignoreDuplicateSlashes: true });
  router.on("GET", "/shop/:id/reviews/latest", () => {});
  assert.equal(router.find("GET", "//shop///42//reviews////latest")?.params.id, "42");
});

test("unless the option is off", () => {
  const router = FindMyWay();
  router.on("GET", "/shop/all", () => {});
  assert.equal(router.find("GET", "/shop//all"), null);
});
