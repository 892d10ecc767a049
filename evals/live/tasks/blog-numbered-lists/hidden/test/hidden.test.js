import assert from "node:assert/strict";
import { test } from "node:test";
import { renderMarkdown } from "../src/markdown.js";

test("renders numbered items", () => {
  assert.equal(
    renderMarkdown("9. **a**\n10. b < c\n10. d"),
    "<ol><li><strong>a</strong></li><li>b &lt; c</li><li>d</li></ol>",
  );
});

test("keeps the two kinds of list apart", () => {
  assert.equal(renderMarkdown("- a\n1. b\n- c"), "<ul><li>a</li></ul>\n<ol><li>b</li></ol>\n<ul><li>c</li></ul>");
});

test("leaves other numbers alone", () => {
  assert.equal(renderMarkdown("1.5 litres, step 2. Done"), "<p>1.5 litres, step 2. Done</p>");
  assert.equal(renderMarkdown("```\n1. x\n```"), "<pre><code>1. x</code></pre>");
});
