// Preloaded into every Node process of a check. Where the process is a test runner, each test's outcome is written as a
// line of JSON to the file in $UES_REPORT. Assertions that something replaces are reported too.

const assert = require("node:assert");
const { spawnSync } = require("node:child_process");
const { appendFileSync, existsSync, ftruncateSync, openSync, readFileSync, realpathSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

const { UES_REPORT: report, UES_PATCHED: patched, UES_ORDERS: ordersFile } = process.env;
const orders = ordersFile && existsSync(ordersFile) ? JSON.parse(readFileSync(ordersFile, "utf8")) : {};
const main = existsSync(process.argv[1] ?? "") ? realpathSync(process.argv[1]).replaceAll("\\", "/") : "";
const { stringify } = JSON;
const write = (record) => appendFileSync(report, `${stringify(record)}\n`);
const isWanted = (file) => !orders.files || orders.files.includes(file);
const isSkipped = (file, name) => orders.skipped?.some((it) => it[0] === file && it[1] === name);

/** A runner that one of the tests starts finds no $UES_REPORT, and is left alone. */
function begin() {
  delete process.env.UES_REPORT;
  write({ type: "begin" });
}

/** Takes out the options that would watch or stop early, since a test that never ran is unknown. */
function withoutStops(words) {
  const stops = /^(--watch(All)?|--bail|--ui)(=|$)/;
  return words.filter((word, at) => !stops.test(word) && !(words[at - 1] === "--bail" && /^\d+$/.test(word)));
}

/** Jest and Vitest write one form of report, as they end. */
function followJson(options) {
  const file = `${report}.${process.pid}.json`;
  const words = withoutStops(process.argv.slice(2));
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  const own = words.slice(0, end).filter((word, at) => !/^--outputFile/.test(word) && words[at - 1] !== "--outputFile");
  process.argv.splice(2, Infinity, ...own, ...options(file, own), ...words.slice(end));
  begin();
  process.on("exit", () => {
    if (!existsSync(file)) return;
    const run = JSON.parse(readFileSync(file, "utf8"));
    for (const { name: file, status, message, assertionResults: tests } of run.testResults) {
      // A file that does not load is missing from the totals, and shows only here.
      if (status === "failed" && !tests.some((test) => test.status === "failed")) {
        write({ type: "case", file, name: "", status: "broken", message: message ?? "" });
      }
      for (const { fullName, status, failureMessages } of tests) {
        const known = status === "passed" || status === "failed" ? status : "skipped";
        write({ type: "case", file, name: fullName.trim(), status: known, message: failureMessages?.join("\n") ?? "" });
      }
    }
    if (!run.wasInterrupted) write({ type: "done" });
  });
}

function followJest() {
  followJson((file, own) => {
    const flags = ["--json", "--forceExit", "--passWithNoTests"].filter((flag) => !own.includes(flag));
    const filter = orders.files ? [`--filter=${join(__dirname, "jest-filter.cjs")}`] : [];
    return [...flags, ...filter, "--bail=0", "--watchAll=false", `--outputFile=${file}`];
  });
}

function followVitest() {
  if (process.argv[2] === "watch") process.argv[2] = "run";
  followJson((file, own) => {
    const shown = own.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
    return [...shown, "--reporter=json", "--bail=0", `--outputFile.json=${file}`, ...(orders.files ?? [])];
  });
}

function hearMocha(runner) {
  const identify = (test) => {
    const group = test.type === "hook" && `${test.parent.fullTitle()} (set-up)`;
    return { file: test.file ?? test.parent?.file, name: group || test.fullTitle() };
  };
  const record = (status) => (test, error) => {
    globalThis.uesTrace?.book(!error);
    write({ type: "case", ...identify(test), status, message: error ? `${error.message}\n${error.stack ?? ""}` : "" });
  };
  runner.on("test", (test) => {
    write({ type: "start", ...identify(test) });
    globalThis.uesTrace?.start();
  });
  runner.on("pass", record("passed")).on("fail", record("failed")).on("pending", record("skipped"));
  runner.on("end", () => write({ type: "done" }));
}

function followMocha(root) {
  const loaded = require(root);
  const Mocha = loaded.Mocha ?? loaded;
  const prepare = (suite) => {
    suite.bail(false);
    suite.tests = suite.tests.filter((test) => !isSkipped(test.file, test.fullTitle()));
    suite.suites.forEach(prepare);
  };
  process.argv.splice(2, Infinity, ...process.argv.slice(2).filter((word) => word !== "--watch"));
  const { run, loadFiles, loadFilesAsync } = Mocha.prototype;
  for (const [name, load] of Object.entries({ loadFiles, loadFilesAsync }).filter(([, load]) => load)) {
    Mocha.prototype[name] = function (...rest) {
      // A file that is given beside the tests may set them up.
      if (process.env.UES_REPORT) this.files = this.files.filter((it) => isWanted(it) || !orders.known.includes(it));
      return load.apply(this, rest);
    };
  }
  Mocha.prototype.run = function (...rest) {
    if (!process.env.UES_REPORT) return run.apply(this, rest);
    const Reporter = this._reporter;
    // A reporter is made once the files are loaded, and before the first test.
    function Hearing(runner, options) {
      begin();
      prepare(runner.suite);
      hearMocha(runner);
      return new Reporter(runner, options);
    }
    this._reporter = Hearing;
    return run.apply(this, rest);
  };
}

/** Node has read its options by now, so it is started again with one more reporter. */
function followNodeTest() {
  const count = (option) => process.execArgv.filter((word) => word.split("=")[0] === option).length;
  const shown = count("--test-reporter") === 0 ? ["--test-reporter=spec"] : [];
  if (count("--test-reporter-destination") === 0) shown.push("--test-reporter-destination=stdout");
  const ours = [
    `--test-reporter=${pathToFileURL(join(__dirname, "node-reporter.mjs"))}`,
    "--test-reporter-destination=stderr",
  ];
  begin();
  const words = [...withoutStops(process.execArgv), ...shown, ...ours, ...process.argv.slice(1)];
  const env = { ...process.env, UES_NODE_REPORT: report };
  process.exit(spawnSync(process.execPath, words, { stdio: "inherit", env }).status ?? 1);
}

/** A test that never yields holds back all events of its process, so the process itself notes which one it is in. */
function noteRunningTests(folder) {
  const { beforeEach, afterEach } = require("node:test");
  const note = openSync(join(folder, `running.${process.pid}`), "a");
  const stopped = Object.assign(new Error(), { stack: "timed out: it did not return, and was stopped" });
  const clear = () => ftruncateSync(note);
  beforeEach(({ fullName: name }) => {
    // Only a hook that fails can keep a test from running.
    if (isSkipped(main, name)) throw stopped;
    clear();
    appendFileSync(note, `${stringify({ type: "start", file: main, name })}\n`);
  });
  afterEach(clear);
  process.on("exit", clear);
}

function watchAssertions() {
  const originals = Object.entries({ assert, "assert.strict": assert.strict, Object }).flatMap(([label, owner]) =>
    Object.entries(Object.getOwnPropertyDescriptors(owner))
      .filter(([name, { value }]) => typeof value === "function" && (owner !== Object || name === "is"))
      .map(([name, { value }]) => ({ label, owner, name, value })),
  );
  process.on("exit", () => {
    for (const { label, owner, name, value } of originals) {
      if (owner[name] !== value) appendFileSync(patched, `${label}.${name}\n`);
    }
  });
}

if (patched) watchAssertions();
if (process.env.NODE_TEST_CONTEXT && process.env.UES_NODE_REPORT) {
  const folder = dirname(process.env.UES_NODE_REPORT);
  delete process.env.UES_NODE_REPORT;
  if (!isWanted(process.argv[1])) process.exit(0);
  // Hooks bring handlers for uncaught errors, which would change how a plain script ends, and before Node 22 any file.
  const takesHooks = main && parseInt(process.versions.node, 10) >= 22 && readFileSync(main).includes("node:test");
  if (takesHooks && !process.permission) noteRunningTests(folder);
} else if (report && isMainThread) {
  const mocha = /^(.*\/mocha)\/(bin|lib\/cli)\//.exec(main);
  if (process.execArgv.includes("--test")) followNodeTest();
  else if (/\/jest(-cli)?\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(main)) followJest();
  else if (/\/vitest\/vitest\.mjs$/.test(main)) followVitest();
  else if (/\/ava\/(entrypoints\/)?cli\.m?js$/.test(main)) process.argv.push("--tap");
  else if (mocha) followMocha(mocha[1]);
}
