import assert from "node:assert/strict";
import { test } from "node:test";
import { excerpt } from "./conversation.ts";
import { EXCERPT_CHARS } from "./limits.ts";

const message = (role, content, rest = {}) => ({ type: "message", message: { role, content, ...rest } });
const outcome = { type: "custom_message", customType: "ues-result", content: "FAIL: the test is still red" };

test("reasoning and other tools' output stay in the session", () => {
  const reply = [
    { type: "thinking", thinking: "hidden" },
    { type: "text", text: "Option 2 is a cache." },
  ];
  const entries = [
    message("user", "What can we do?"),
    message("toolResult", [{ type: "text", text: "TOKEN=abc" }], { toolName: "bash" }),
    message("assistant", reply),
  ];
  assert.equal(excerpt(entries), "User: What can we do?\n\nAssistant: Option 2 is a cache.");
});

test("a long conversation is bounded, and keeps the last outcome and the newest message's two ends", () => {
  const talk = Array.from({ length: 50 }, (_, n) => message("user", `start${n} ${"x".repeat(20_000)} end${n}`));
  const text = excerpt([outcome, ...talk]);
  assert.ok(text.length < EXCERPT_CHARS * 1.1, `${text.length}`);
  assert.ok(text.startsWith("UES: FAIL") && text.includes("start49") && text.endsWith("end49"));
});
