// Preloaded when lines are traced. After each test of node:test, Mocha or tape, it writes the project's lines
// that the test ran.

const { appendFileSync, readFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { sep } = require("node:path");
const { fileURLToPath } = require("node:url");

const root = process.env.UES_TRACE_LINES + sep;
const session = new Session();

/** What ran since the last call. A session in the same thread answers at once. */
function take() {
  let scripts = [];
  session.post("Profiler.takePreciseCoverage", (_error, taken) => {
    scripts = taken?.result ?? [];
  });
  return scripts;
}

function linesOf(file, functions) {
  const text = readFileSync(file, "utf8");
  const ran = new Uint8Array(text.length);
  // Outer ranges come first, so the innermost has the last word.
  for (const { startOffset, endOffset, count } of functions.flatMap(({ ranges }) => ranges)) {
    ran.fill(Math.min(count, 1), startOffset, endOffset);
  }
  let offset = 0;
  return text.split("\n").flatMap((line, index) => {
    const start = offset + line.search(/\w/);
    offset += line.length + 1;
    return /\w/.test(line) && ran[start] ? [index + 1] : [];
  });
}

function book(passed) {
  for (const { url, functions } of take()) {
    try {
      const file = url.startsWith("file:") ? fileURLToPath(url) : url;
      if (!file.startsWith(root) || file.includes("node_modules")) continue;
      appendFileSync(process.env.UES_TRACED, `${JSON.stringify({ file, passed, lines: linesOf(file, functions) })}\n`);
    } catch {
      // A script that is no file has no lines.
    }
  }
}

/** tape has no hooks, but it prints a comment as each test starts, and one after the last. */
function followTap() {
  const write = process.stdout.write;
  let passed;
  process.stdout.write = function (text, ...rest) {
    for (const line of String(text).split("\n")) {
      if (line.startsWith("not ok ")) passed = false;
      else if (line.startsWith("ok ")) passed ??= true;
      else if (line.startsWith("TAP version ")) take();
      else if (line.startsWith("# ") && passed !== undefined) {
        book(passed);
        passed = undefined;
      }
    }
    return write.call(this, text, ...rest);
  };
}

// The process that starts node:test's files has no inspector, and runs no test.
if (!process.execArgv.includes("--test") || process.env.NODE_TEST_CONTEXT) {
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  globalThis.uesTrace = { start: take, book };
  if (!process.env.NODE_TEST_CONTEXT) followTap();
}
if (process.env.NODE_TEST_CONTEXT) {
  const { beforeEach, afterEach } = require("node:test");
  beforeEach(() => void take());
  afterEach((test) => book(test.passed));
}
