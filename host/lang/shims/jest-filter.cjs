// Keeps Jest to the test files that are asked for.

const { readFileSync, realpathSync } = require("node:fs");

const { files } = JSON.parse(readFileSync(process.env.UES_ORDERS, "utf8"));

module.exports = (found) => {
  const manifest = require.resolve("jest/package.json", { paths: [realpathSync(process.argv[1])] });
  const isNew = Number.parseInt(require(manifest).version, 10) >= 30;
  return { filtered: found.filter((file) => files.includes(file)).map((test) => (isNew ? test : { test })) };
};
