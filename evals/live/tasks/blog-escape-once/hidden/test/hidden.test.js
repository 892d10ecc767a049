import assert from "node:assert/strict";
import { test } from "node:test";
import { renderMarkdown } from "../src/markdown.js";
import { escapeHtml } from "../src/text.js";

test("escapes every special character once", () => {
  assert.equal(escapeHtml('"a" && <b>'), "&quot;a&quot; &amp;&amp; &lt;b&gt;");
  assert.equal(renderMarkdown("1 < 2 < 3"), "<p>1 &lt; 2 &lt; 3</p>");
  assert.equal(escapeHtml("plain"), "plain");
});
