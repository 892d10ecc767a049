import { UesError } from "./errors.ts";

export interface Flag {
  name: string;
  value: string;
}

export interface RunArguments {
  task: string;
  flags: Flag[];
  /** The end of the task, when it was kept as prose but may have been meant as flags. */
  doubtful?: string;
}

const PATH = /[/\\]|\.\w/;

/**
 * The flags of `ues run` that take a value. The patterns validate nothing; the binary does that. They tell
 * "fix it --model a/b" from "add a --model option", where only the value shows which is a flag.
 */
const FLAGS = new Map([
  ["--model", /.\/./],
  ["--thinking", /^(off|minimal|low|medium|high|xhigh|max)$/],
  ["--strategy", /^(auto|agent|direct)$/],
  ["--profile", /^(fast|standard|deep)$/],
  ["--max-attempts", /^\d+$/],
  ["--check", new RegExp(`${PATH.source}|^(make|pytest|tox|nox|jest|vitest|mocha|ctest|rspec|tsc|true|false)$`)],
  ["--time-limit", /^\d+$/],
  ["--check-timeout", /^\d+$/],
  ["--may-edit", PATH],
  ["--context", PATH],
  ["--attach", PATH],
  ["--component", /.=./],
  ["--install-deps", /^(yes|no|ask)$/],
  ["--allow", /^(network|weak-confinement|(port|socket|env|read|write):.+)$/],
]);

export const FLAG_NAMES = [...FLAGS.keys()];

const NAME = /^\s*(--[a-z-]+)(=|\s+|$)/;
const VALUE = /^(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s"']\S*))(?=\s|$)/s;
const END_OF_FLAGS = /^\s*--(\s|$)/;

/** Splits a command's text into flags and the task. The task is a slice of the input: it is never tokenised. */
export function parseRunArguments(input: string): RunArguments {
  const { flags, rest } = readFlags(input);
  const unread = NAME.exec(rest)?.[1];
  if (unread && FLAGS.has(unread)) {
    throw new UesError(
      `${unread} needs a value, with any quotes around it closed`,
      `if the task itself starts with ${unread}, put \`--\` before it`,
      2,
    );
  }

  const separator = END_OF_FLAGS.exec(rest);
  if (separator) {
    const text = rest.slice(separator[0].length);
    const quoted = readQuoted(text);
    return { task: quoted && isBlank(quoted.rest) ? quoted.text : text, flags };
  }

  const quoted = readQuoted(rest);
  if (quoted) {
    const trailing = readFlags(quoted.rest);
    if (isBlank(trailing.rest)) return { task: quoted.text, flags: [...flags, ...trailing.flags] };
  }

  const prose = splitProse(flags.length > 0 ? rest.trimStart() : rest);
  return { ...prose, flags: [...flags, ...prose.flags] };
}

/** Flags after unquoted prose start at the first one that cannot be prose, and must run to the end. */
function splitProse(text: string): RunArguments {
  let doubtfulAt: number | undefined;
  const withTask = (task: string, flags: Flag[]) =>
    doubtfulAt === undefined ? { task, flags } : { task, flags, doubtful: task.slice(doubtfulAt) };

  for (const { index } of text.matchAll(/(?<=\s)--[a-z]/g)) {
    const trailing = readFlags(text.slice(index));
    if (!isBlank(trailing.rest)) continue;
    if (readFlag(text.slice(index))?.unmistakable) return withTask(text.slice(0, index).trimEnd(), trailing.flags);
    doubtfulAt ??= index;
  }
  return withTask(text, []);
}

function readFlags(text: string): { flags: Flag[]; rest: string } {
  const flags: Flag[] = [];
  let rest = text;
  for (let next = readFlag(rest); next; next = readFlag(rest)) {
    flags.push(next.flag);
    rest = next.rest;
  }
  return { flags, rest };
}

function readFlag(text: string): { flag: Flag; rest: string; unmistakable: boolean } | undefined {
  const [head = "", name = "", joiner] = NAME.exec(text) ?? [];
  const shape = FLAGS.get(name);
  const match = shape && VALUE.exec(text.slice(head.length));
  if (!match) return undefined;
  const [written, doubleQuoted, singleQuoted, bare] = match;
  if (joiner !== "=" && bare?.startsWith("--")) return undefined;
  const value = doubleQuoted?.replace(/\\(["\\])/g, "$1") ?? singleQuoted ?? written;
  return {
    flag: { name, value },
    rest: text.slice(head.length + written.length),
    unmistakable: joiner === "=" || bare === undefined || shape.test(value),
  };
}

/** Reads up to the quote that closes the opening one, past apostrophes, escaped quotes and nested quotations. */
function readQuoted(input: string): { text: string; rest: string } | undefined {
  const text = input.trimStart();
  const quote = text[0];
  if (quote !== '"' && quote !== "'") return undefined;
  let depth = 1;
  for (let at = text.indexOf(quote, 1); at !== -1; at = text.indexOf(quote, at + 1)) {
    const before = text.charAt(at - 1);
    const after = text.charAt(at + 1);
    if (before === "\\" || /^[\p{L}\p{M}\p{N}]{2}$/u.test(before + after)) continue;
    depth += /[\s([{=]/.test(before) && /\S/.test(after) ? 1 : -1;
    if (depth === 0) return /\S/.test(after) ? undefined : { text: text.slice(1, at), rest: text.slice(at + 1) };
  }
  return undefined;
}

function isBlank(text: string): boolean {
  return text.trim() === "";
}
