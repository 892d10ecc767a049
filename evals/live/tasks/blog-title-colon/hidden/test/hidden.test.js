import assert from "node:assert/strict";
import { test } from "node:test";
import { parseFrontMatter } from "../src/frontmatter.js";

test("values keep their colons", () => {
  const { data } = parseFrontMatter(
    '---\ntitle: "Q: why?"\nsummary: At 10:30:15, see https://blog.test/a\ntags: [a:b, c]\n---\n',
  );
  assert.deepEqual(data, { title: "Q: why?", summary: "At 10:30:15, see https://blog.test/a", tags: ["a:b", "c"] });
});

test("a line still needs a colon", () => {
  assert.throws(() => parseFrontMatter("---\njust words\n---\n"), /bad front matter line/);
});
