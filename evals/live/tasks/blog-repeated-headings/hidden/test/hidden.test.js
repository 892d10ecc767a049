import assert from "node:assert/strict";
import { test } from "node:test";
import { renderMarkdown } from "../src/markdown.js";
import { tableOfContents } from "../src/toc.js";

const POST = "# Setup\n## Setup\n### Usage\n#### Setup\n## Setup\n## Usage";
const ids = (markdown) => [...renderMarkdown(markdown).matchAll(/id="([^"]*)"/g)].map((match) => match[1]);

test("numbers repeats, afresh in every post", () => {
  assert.deepEqual(ids(POST), ["setup", "setup-2", "usage", "setup-3", "setup-4", "usage-2"]);
  assert.deepEqual(ids("## Setup"), ["setup"]);
});

test("the table of contents agrees", () => {
  assert.deepEqual(
    tableOfContents(POST).map((entry) => entry.href),
    ["#setup-2", "#usage", "#setup-4", "#usage-2"],
  );
});
