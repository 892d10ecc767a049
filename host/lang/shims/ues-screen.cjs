// The warm worker: loads some test files once, and runs them on many variants of a function.
//
// No runner can run a test twice in one process, so this stands in for the common part of node:test, Mocha, Jest and
// tape. A test that needs more is red for every variant, and so counts for none.
const assert = require("node:assert");
const { appendFileSync, readFileSync } = require("node:fs");
const modules = require("node:module");
const { resolve } = require("node:path");
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");

const MAX_RED = 12;
// Milliseconds for one test.
const [FIRST_PATIENCE, LEAST_PATIENCE] = [1000, 60];

const exit = process.exit.bind(process);
const { setTimeout, clearTimeout } = globalThis;
const now = () => Number(process.hrtime.bigint()) / 1e6;

const tests = [];
let group = { before: [], after: [], once: [] };

/** `call` runs a body or a hook as its runner would, and gives a promise of its end. */
function runner(call) {
  const bodyOf = (given) => given.findLast((it) => typeof it === "function");
  const step = (given) => () => call(bodyOf(given));
  const test = (...given) => {
    if (bodyOf(given) && !given[1]?.skip) tests.push({ group, body: step(given) });
  };
  const describe = (...given) => {
    const outer = group;
    group = { outer, before: [], after: [], once: [] };
    bodyOf(given)?.call(mochaContext);
    group = outer;
  };
  const hook =
    (kind) =>
    (...given) =>
      group[kind].push(step(given));
  for (const own of [test, describe]) Object.assign(own, { only: own, skip() {}, todo() {} });
  const [before, after] = [hook("once"), () => {}];
  const hooks = { before, after, beforeAll: before, afterAll: after };
  return { ...hooks, beforeEach: hook("before"), afterEach: hook("after"), test, it: test, describe, suite: describe };
}

const mochaContext = { timeout() {}, slow() {} };

/** A body that takes one parameter more than it is `given` is done when it calls that. */
const awaited = (body, ...given) =>
  body.length > given.length
    ? new Promise((ok, fail) => body.call(mochaContext, ...given, (error) => (error ? fail(error) : ok())))
    : body.call(mochaContext, ...given);

const nodeContext = { assert, diagnostic() {}, plan() {}, test: (...given) => awaited(given.at(-1), nodeContext) };
const likeTape = { ...assert.strict, same: assert.deepStrictEqual, notOk: (it) => assert.ok(!it), pass() {} };
const tapeContext = { ...likeTape, plan() {}, end() {}, test: (...given) => given.at(-1)(tapeContext) };

function standIn() {
  const [node, tape] = [runner((body) => awaited(body, nodeContext)), runner((body) => body(tapeContext))];
  globalThis.ues$runners = { "node:test": Object.assign(node.test, node), tape: tape.test };
  Object.assign(globalThis, runner(awaited));
  Object.defineProperty(globalThis, "expect", { get: () => modules.createRequire(resolve("_"))("expect").expect });
  const exported = Object.keys(node).map((name) => `exports.${name} = 0;`);
  const place = pathToFileURL(`${__filename}.runner.cjs`);
  modules.registerHooks({
    resolve: (name, context, next) =>
      Object.hasOwn(globalThis.ues$runners, name)
        ? { url: `${place}.${encodeURIComponent(name.replace(":", "-"))}.cjs`, shortCircuit: true }
        : next(name, context),
    load(url, context, next) {
      if (!url.startsWith(place.href)) return next(url, context);
      const name = url.endsWith(".tape.cjs") ? "tape" : "node:test";
      // The assignments only tell `import` which names there are.
      const source = `${exported.join("")} module.exports = globalThis.ues$runners["${name}"];`;
      return { format: "commonjs", source, shortCircuit: true };
    },
  });
}

const CALLER = new vm.Script("globalThis.ues$step()");
/** Ends the step in progress, for an assertion that fails in a callback. */
let interrupt;

async function within(step, timeout) {
  let timer;
  const late = new Promise((_, fail) => {
    timer = setTimeout(() => fail(Object.assign(new Error(), { code: "ERR_SCRIPT_EXECUTION_TIMEOUT" })), timeout);
    interrupt = fail;
  });
  try {
    globalThis.ues$step = step;
    await Promise.race([CALLER.runInThisContext({ timeout }), late]);
  } finally {
    clearTimeout(timer);
  }
}

async function outcome({ group, body }, timeout) {
  const groups = [];
  for (let outer = group; outer; outer = outer.outer) groups.unshift(outer);
  const steps = [...groups.flatMap((it) => it.once.splice(0)), ...groups.flatMap((it) => it.before), body];
  try {
    for (const step of steps) await within(step, timeout);
    return "passed";
  } catch (error) {
    return error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? "hung" : "failed";
  } finally {
    for (const step of groups.reverse().flatMap((it) => it.after)) await within(step, timeout).catch(() => {});
  }
}

/** The tests that are red on the code as it is, and those that are green. */
async function sortOut() {
  const [red, green] = [[], []];
  let patience = FIRST_PATIENCE;
  for (const test of tests) {
    const [start, found] = [now(), await outcome(test, patience)];
    test.patience = LEAST_PATIENCE + (found === "hung" ? 0 : Math.ceil(5 * (now() - start)));
    if (found === "hung") patience = FIRST_PATIENCE / 5;
    (found === "passed" ? green : red).push(test);
  }
  return [red.slice(0, MAX_RED), green];
}

async function mended(red, green) {
  let count = 0;
  for (const test of red) {
    const found = await outcome(test, test.patience);
    if (found === "hung") return 0;
    count += Number(found === "passed");
  }
  for (const test of count ? green : []) if ((await outcome(test, test.patience)) !== "passed") return 0;
  return count;
}

async function main(jobPath, repliesPath) {
  const job = JSON.parse(readFileSync(jobPath, "utf8"));
  process.stdout.write = process.stderr.write = () => true;
  for (const event of ["uncaughtException", "unhandledRejection"]) process.on(event, (error) => interrupt?.(error));
  standIn();
  for (const file of job.tests) await import(pathToFileURL(resolve(file))).catch(() => {});
  const [[red, green], until] = [await sortOut(), now() + job.seconds * 1000];
  for (const [place, text] of red.length ? job.variants : []) {
    if (now() > until) break;
    const untyped = /\.[cm]?ts$/.test(job.places[place].path) ? modules.stripTypeScriptTypes : String;
    globalThis.ues$variant = (asking) => asking === place && untyped(text);
    appendFileSync(repliesPath, `${await mended(red, green)}\n`);
  }
}

// The project may have left timers running.
main(...process.argv.slice(2)).finally(() => exit(0));
