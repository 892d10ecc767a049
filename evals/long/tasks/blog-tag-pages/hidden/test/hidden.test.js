import assert from "node:assert/strict";
import { test } from "node:test";
import { groupByTag } from "../src/posts.js";
import { buildSite } from "../src/site.js";

const source = (title, date, extra) => `---\ntitle: ${title}\ndate: ${date}\n${extra}\n---\nText.`;
const SOURCES = {
  "a.md": source("Alpha", "2023-01-01", "tags: [Road Trips, Q&A]"),
  "b.md": source("Beta", "2024-01-01", "tags: [road-trips]"),
  "c.md": source("Gamma", "2024-02-01", "tags: [hidden, road-trips]\ndraft: true"),
};

test("groups by slug", () => {
  const [a, b, c] = [{ tags: ["Old Maps", "old-maps"] }, { tags: [] }, { tags: ["ink", "OLD MAPS"] }];
  assert.deepEqual(
    groupByTag([a, b, c]),
    new Map([
      ["old-maps", [a, c]],
      ["ink", [c]],
    ]),
  );
});

test("builds tag pages", () => {
  const files = buildSite(SOURCES, { title: "Log", perPage: 1 });
  assert.match(
    files["/tags/road-trips/index.html"],
    /<article><a href="\/posts\/beta\/">.*<article><a href="\/posts\/alpha\/">/s,
  );
  assert.doesNotMatch(files["/tags/road-trips/index.html"], /Gamma/);
  assert.doesNotMatch(files["/tags/q-a/index.html"], /Beta/);
  assert.equal(files["/tags/hidden/index.html"], undefined);
  assert.equal(files["/sitemap.txt"], undefined);
});

test("links a post to its tags", () => {
  const page = buildSite(SOURCES, { title: "Log" })["/posts/alpha/index.html"];
  assert.ok(page.includes('<a rel="tag" href="/tags/road-trips/">Road Trips</a>'));
  assert.ok(page.includes('<a rel="tag" href="/tags/q-a/">Q&amp;A</a>'));
});

test("writes a sitemap", () => {
  const paths = ["/", "/page/2/", "/posts/alpha/", "/posts/beta/", "/tags/q-a/", "/tags/road-trips/"];
  for (const url of ["https://log.test", "https://log.test/"]) {
    const sitemap = buildSite(SOURCES, { title: "Log", perPage: 1, url })["/sitemap.txt"];
    assert.deepEqual(
      sitemap.trimEnd().split("\n"),
      paths.map((path) => `https://log.test${path}`),
    );
  }
});
