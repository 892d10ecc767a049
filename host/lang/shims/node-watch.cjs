// Preloaded into every Node process of a test run. Reports the assertions that something replaced while it ran.

const assert = require("node:assert");
const { appendFileSync } = require("node:fs");

const report = process.env.UES_PATCHED;
const originals = [
  ["assert", assert],
  ["assert.strict", assert.strict],
  ["Object", Object],
].flatMap(([label, owner]) =>
  Object.entries(Object.getOwnPropertyDescriptors(owner))
    .filter(([name, { value }]) => typeof value === "function" && (owner !== Object || name === "is"))
    .map(([name, { value }]) => ({ label, owner, name, value })),
);

process.on("exit", () => {
  for (const { label, owner, name, value } of originals) {
    if (report && owner[name] !== value) appendFileSync(report, `${label}.${name}\n`);
  }
});
