// A reporter for `node --test` that writes each test's outcome as a line of JSON.

import { appendFileSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const { files } = JSON.parse(readFileSync(process.env.UES_ORDERS, "utf8"));
const write = (record) => appendFileSync(process.env.UES_NODE_REPORT, `${JSON.stringify(record)}\n`);
const pathOf = (file) => (file?.startsWith("file:") ? fileURLToPath(file) : file && resolve(file));

export default async function* report(events) {
  const titles = [];
  const printed = new Map();
  for await (const { type, data } of events) {
    const file = pathOf(data?.file);
    if (type === "test:stderr") printed.set(file, `${printed.get(file) ?? ""}${data.message}`.slice(-8000));
    if (type === "test:start") titles.splice(data.nesting, titles.length, data.name);
    if (files && !files.includes(file) && data?.nesting === 0 && resolve(data.name ?? "") === file) continue;
    if (type !== "test:pass" && type !== "test:fail") continue;

    const error = data.details?.error;
    const isGroup = data.details?.type === "suite";
    if (error?.failureType === "subtestsFailed" || (isGroup && !error)) continue;
    // A file stands for itself when it did not load, or when it is a plain script of assertions.
    const isFile = data.nesting === 0 && resolve(data.name) === file;
    const name = isFile ? "" : [...titles.slice(0, data.nesting), data.name].join(" > ") + (isGroup ? " (set-up)" : "");
    const cause = error?.cause ?? error;
    const message = isFile ? printed.get(file) : (cause?.stack ?? cause?.message ?? cause);
    const failure = isFile ? "broken" : "failed";
    const status = data.skip || data.todo ? "skipped" : error ? failure : "passed";
    write({ type: "case", file, name, status, message: error ? String(message ?? "") : "" });
  }
  write({ type: "done" });
  yield "";
}
