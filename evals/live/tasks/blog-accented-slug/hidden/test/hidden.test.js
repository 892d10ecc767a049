import assert from "node:assert/strict";
import { test } from "node:test";
import { loadPost } from "../src/posts.js";

const url = (title) => loadPost("a.md", `---\ntitle: ${title}\ndate: 2024-01-01\n---\n`).url;

test("letters lose their marks", () => {
  assert.equal(url("Phở bò & cà phê sữa đá"), "/posts/pho-bo-ca-phe-sua-da/");
  assert.equal(url("ĐẶC SẢN Đà Lạt, kỳ 2!"), "/posts/dac-san-da-lat-ky-2/");
  assert.equal(url("Plain old title"), "/posts/plain-old-title/");
});
