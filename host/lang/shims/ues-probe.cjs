// Records the calls that tests make to some functions. As a program, it runs a job of calls on their versions.
const fs = require("node:fs");
const modules = require("node:module");
const path = require("node:path");
const url = require("node:url");
const util = require("node:util");
const vm = require("node:vm");

const MAX_CALLS = 1000;
const MAX_ITEMS = 300;
const MAX_BYTES = 20_000;
// Milliseconds for one call: at first, for a rival, and before the new code is said to hang.
const [BRIEF, BRIEFER, LONG] = [100, 25, 2000];
const MAX_HANGS = 4;
const FILE_READS = /^(read|l?stat|exists|realpath|access|fstat|close|openSync$|[A-Z_])/;

// Tests replace these with mocks.
const { appendFileSync, rmSync, writeFileSync } = fs;
const { stringify } = JSON;
const exit = process.exit.bind(process);
const now = () => Number(process.hrtime.bigint()) / 1e6;

const shown = (value) => util.inspect(value, { depth: 4, sorted: true, breakLength: Infinity }).slice(0, MAX_BYTES);

function encode(value, depth = 0) {
  if (value === null || value === undefined) return String(value);
  if (typeof value === "boolean") return { bool: value };
  if (Number.isFinite(value)) return Number.isSafeInteger(value) ? { int: value } : { float: value };
  if (typeof value === "string" && value.length < MAX_BYTES) return { text: value };
  // A test runner's sandbox has an `Object` of its own.
  const isPlain = typeof value === "object" && !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value);
  if ((Array.isArray(value) || isPlain) && Object.keys(value).length <= MAX_ITEMS && depth < 8) {
    if (!isPlain) return { list: Array.from(value, (item) => encode(item, depth + 1)) };
    return { map: Object.entries(value).map(([key, item]) => [{ text: key }, encode(item, depth + 1)]) };
  }
  return { other: [shown(value), ""] };
}

function decode(value) {
  if (typeof value === "string") return value === "null" ? null : undefined;
  if (value.map) return Object.fromEntries(value.map.map((pair) => pair.map(decode)));
  return (value.list ?? value.tuple)?.map(decode) ?? Object.values(value)[0];
}

exports.recorder = (log) => {
  const [written, counts, running] = [new Set(), new Map(), new Set()];
  const write = (line) => {
    if (!written.has(line) && line.length < MAX_BYTES) appendFileSync(log, `${line}\n`);
    written.add(line);
  };
  write('"loaded"');
  return {
    ran: (line) => write(`{"line":${line}}`),
    around(name, values, body) {
      const count = counts.get(name) ?? 0;
      if (running.has(name) || count >= MAX_CALLS) return body();
      counts.set(name, count + 1);
      running.add(name);
      try {
        const given = values.slice(0, values.findLastIndex((it) => it !== undefined) + 1);
        const line = stringify({ call: [name, { arguments: given.map((it) => encode(it)), names: [] }] });
        write(line.includes('{"other":[') ? `{"entered":${stringify(name)}}` : line);
        return body();
      } finally {
        running.delete(name);
      }
    },
  };
};

/** What the call in progress has done. */
let watch;

/** Stops a call that would change anything outside this process. */
function guard() {
  const stop = (owner, name, isHarmless = () => false) => {
    const own = owner[name];
    owner[name] = Object.assign(function guarded(...given) {
      if (!watch || isHarmless(...given)) return own.apply(this, given);
      watch.isStopped = true;
      throw new Error("stopped");
    }, own);
  };
  for (const owner of [fs, fs.promises, require("node:child_process")]) {
    const names = Object.keys(owner).filter((name) => typeof owner[name] === "function" && !FILE_READS.test(name));
    for (const name of names) stop(owner, name);
  }
  stop(fs, "openSync", (_, flags) => !flags || flags === "r");
  stop(require("node:net").Socket.prototype, "connect");
  for (const name of ["exit", "kill", "abort", "chdir"]) stop(process, name);
  modules.syncBuiltinESMExports();
  process.stdout.write = (text) => Boolean(watch?.printed.push(String(text)));
  for (const event of ["uncaughtException", "unhandledRejection"]) process.on(event, () => {});
}

const CALLER = new vm.Script("globalThis.ues$call()");

function outcome(probed, call, timeout) {
  const values = call.arguments.map(decode);
  const before = values.map(shown);
  let found;
  watch = { printed: [], isStopped: false };
  try {
    globalThis.ues$call = () => encode(probed(...values));
    const result = CALLER.runInThisContext({ timeout });
    const effects = values.map(shown).filter((it, at) => it !== before[at]);
    const printed = watch.printed.length ? [`prints ${shown(watch.printed.join(""))}`] : [];
    found = { returns: [result, [...printed, ...effects.map((it) => `leaves an argument as ${it}`)].join(" and ")] };
  } catch (error) {
    // The engine's own errors are known by their words, since code throws the same types.
    const isCrash =
      /^Cannot |is not (a |defined|iterable)|call stack|^Invalid \w+ (length|value)|of empty array|^Assignment to/;
    const name = String(error?.name ?? typeof error);
    found = name !== "Error" && isCrash.test(error?.message) ? { crashes: name } : { raises: name };
    if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") found = "hangs";
  }
  const { isStopped } = watch;
  watch = undefined;
  return isStopped ? "unknown" : found;
}

/** What is not the same twice is unknown. */
function outcomes(probed, calls, timeout, until) {
  const found = [];
  for (const call of calls) {
    if (now() > until || found.filter((it) => it === "hangs").length >= MAX_HANGS) break;
    const first = outcome(probed, call, timeout);
    found.push(first === "hangs" || stringify(first) === stringify(outcome(probed, call, timeout)) ? first : "unknown");
  }
  return found;
}

/** Loads `text` in the place of `file`. Gives a function that evaluates code among that module's own names. */
async function load(file, text, version) {
  const beside = path.resolve(path.dirname(file), `.ues-probe-${version}${path.extname(file)}`);
  writeFileSync(beside, `${text}\n;globalThis.ues$inside = (code) => eval(code);\n`);
  try {
    await import(url.pathToFileURL(beside));
  } finally {
    rmSync(beside);
  }
  const inside = globalThis.ues$inside;
  const untyped = /\.[cm]?ts$/.test(file) ? modules.stripTypeScriptTypes : String;
  return (trial, code) => {
    try {
      return inside(untyped(`(() => {\n${code}\nreturn ${trial.name};\n})()`));
    } catch {
      return undefined;
    }
  };
}

/** Bundlers and compilers find an import without its extension, and Node does not. */
function resolveLikeABundler(specifier, context, next) {
  const stem = specifier.replace(/\.js$/, "");
  const others = specifier.startsWith(".") ? [".ts", ".js", "/index.ts", "/index.js"].map((it) => stem + it) : [];
  for (const candidate of [specifier, ...others]) {
    try {
      return next(candidate, context);
    } catch {}
  }
  return next(specifier, context);
}

/** A first sieve. The host compares what gets through. */
function isLike(a, b) {
  if (!a.returns || !b.returns)
    return [a, b].includes("unknown") || (!a.returns === !b.returns && ![a, b].includes("hangs"));
  const rounded = (_, value) => (typeof value === "number" ? Number(value.toFixed(6)) : value);
  return stringify(decode(a.returns[0]), rounded) === stringify(decode(b.returns[0]), rounded);
}

function runTrial(trial, [defineNew, defineOld], share, reply) {
  const [start, probed] = [now(), defineNew(trial, trial.new)];
  if (!probed) return;
  const found = outcomes(probed, trial.calls, BRIEF, start + share / 3);
  const calls = trial.calls.slice(0, found.length);
  const former = trial.old && defineOld?.(trial, trial.old);
  const before = former ? outcomes(former, calls, BRIEFER * 2, start + (share * 2) / 3) : [];
  // What is only slow returns when it is given far longer than the old code needed.
  const tried = found.findIndex((it, at) => it === "hangs" && before[at]?.returns);
  const patiently = (at) => (at === tried ? outcome(probed, calls[at], LONG) : "unknown");
  const after = found.map((it, at) => (it === "hangs" ? patiently(at) : it));
  reply("new", after);
  reply("old", before);
  // Most rivals fail where the old code does.
  const isMended = (at) => !isLike(before[at], after[at]);
  const pinned = [...before.slice(0, trial.pinned).keys()].sort((a, b) => isMended(b) - isMended(a));
  const until = now() + share / 2;
  for (const [number, code] of pinned.some(isMended) ? trial.rivals.entries() : []) {
    const rival = now() < until && defineOld(trial, code);
    if (rival && pinned.every((at) => isLike(outcome(rival, calls[at], BRIEFER), after[at]))) {
      reply({ rival: number }, outcomes(rival, calls, BRIEFER, until));
    }
  }
}

async function main(jobPath, repliesPath) {
  const job = JSON.parse(fs.readFileSync(jobPath, "utf8"));
  const reply = (what) => appendFileSync(repliesPath, `${stringify(what)}\n`);
  guard();
  modules.registerHooks?.({ resolve: resolveLikeABundler });
  try {
    const versions = [await load(job.path, fs.readFileSync(job.path, "utf8"), "new")];
    versions.push(job.old_text && (await load(job.path, job.old_text, "old").catch(() => undefined)));
    for (const [at, trial] of job.trials.entries()) {
      const share = (job.seconds * 1000) / job.trials.length;
      runTrial(trial, versions, share, (version, found) => reply({ ran: [at, version, found] }));
    }
  } catch (error) {
    reply({ unloadable: String(error) });
  }
  // The project may have left timers running.
  exit(0);
}

if (require.main === module) main(...process.argv.slice(2));
