import assert from "node:assert/strict";
import { test } from "node:test";
import { parseRunArguments } from "./arguments.ts";

function check(input: string, task: string, ...flags: string[]): void {
  const parsed = parseRunArguments(input);
  assert.deepEqual(
    [parsed.task, ...parsed.flags.map(({ name, value }) => `${name}=${value}`)],
    [task, ...flags],
    input,
  );
}

test("prose arrives byte for byte, alone or between flags", () => {
  for (const task of [
    "don't break the user's \"quoted text",
    "line one\r\n\n\tline  two\u2028three",
    "run $(date) and `id` | tee *.log; echo $HOME \\n",
    "-1 is returned for an empty list",
    "--force is ignored",
    "--modelling is misspelt",
    "make git push --force fail",
    "add a --model option",
    "add a --check flag",
    "describe the --context option.",
    "make --max-attempts 2 the default",
    "pass a -- b through",
    "document --model",
    '"a" should equal "b"',
    "'tis the users' list",
    "sửa lỗi và chạy test xác minh",
  ]) {
    check(task, task);
    check(`--profile fast ${task} --max-attempts 2`, task, "--profile=fast", "--max-attempts=2");
  }
});

test("flags go before or after the task, in either spelling", () => {
  check("--model a/b --thinking=high fix it", "fix it", "--model=a/b", "--thinking=high");
  check("fix it --model a/b\n--thinking=high ", "fix it", "--model=a/b", "--thinking=high");
  check("fix it --check pytest --check ./t.sh", "fix it", "--check=pytest", "--check=./t.sh");
  check("fix it --check-timeout 5 --attach a.png", "fix it", "--check-timeout=5", "--attach=a.png");
  check("fix it --component compactor=x", "fix it", "--component=compactor=x");
});

test("values may be quoted", () => {
  check(`--check "pytest -k 'a b'" fix it`, "fix it", "--check=pytest -k 'a b'");
  check("don't fail --check='npm test'", "don't fail", "--check=npm test");
  check(String.raw`fix it --check "grep \"a\.b\" f"`, "fix it", String.raw`--check=grep "a\.b" f`);
  check('fix it --check "prettier --check src/"', "fix it", "--check=prettier --check src/");
});

test("any value is taken where it cannot be prose", () => {
  check("--model small fix it", "fix it", "--model=small");
  check("fix it --model=small", "fix it", "--model=small");
  check('"fix it" --model small', "fix it", "--model=small");
  check("fix it --profile fast --model small", "fix it", "--profile=fast", "--model=small");
});

test("an ending that may have been meant as a flag is pointed out", () => {
  assert.equal(parseRunArguments("fix it --model small --profile fast").doubtful, "--model small");
  assert.equal(parseRunArguments("add a --model option to the CLI").doubtful, undefined);
});

test("everything after -- is the task", () => {
  check("--profile fast -- --model a/b is ignored", "--model a/b is ignored", "--profile=fast");
  check("-- default to --profile fast", "default to --profile fast");
  check('-- "fix it"', "fix it");
});

test("one pair of quotes around the whole task is dropped", () => {
  check('"fix it"', "fix it");
  check("'don't break it'", "don't break it");
  check(`"'fix it'"`, "'fix it'");
  check('"print "hi" twice" --check "npm test"', 'print "hi" twice', "--check=npm test");
  check('"default to --profile=fast"', "default to --profile=fast");
  check(String.raw`"keep \"this\""`, String.raw`keep \"this\"`);
});

test("flags alone leave an empty task", () => {
  check("", "");
  check('""', "");
  check("--profile fast --", "", "--profile=fast");
});

test("a leading flag without a usable value is an error", () => {
  for (const input of ["--model", "--model --profile fast fix it", '--check "npm test fix it', "--model= fix it"]) {
    assert.throws(() => parseRunArguments(input), /needs a value/, input);
  }
});
