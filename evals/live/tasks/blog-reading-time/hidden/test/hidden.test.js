import assert from "node:assert/strict";
import { test } from "node:test";
import { loadPost } from "../src/posts.js";

const minutes = (body) => loadPost("a.md", `---\ntitle: A long title\ndate: 2024-01-01\n---\n${body}`).readingMinutes;

test("rounds up to at least a minute", () => {
  assert.equal(minutes(""), 1);
  assert.equal(minutes("word ".repeat(201)), 2);
  assert.equal(minutes("word\n".repeat(1250)), 7);
});

test("spare whitespace is no word", () => {
  assert.equal(minutes(`\n${"word  \n\n".repeat(400)}`), 2);
});
