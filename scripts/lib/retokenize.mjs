// Names SmolLM2's own pre-tokenizer in a GGUF file. Ollama's import does not recognise it, and its default cuts code
// into tokens that the model was never trained on.
import { closeSync, openSync, readSync, writeSync } from "node:fs";

const HEADER_BYTES = 8 << 20;
const TYPE_BYTES = 4;
const LENGTH_BYTES = 8;

function edited(header, key, edit) {
  const found = header.indexOf(key);
  if (found < 0) throw new Error(`the file has no ${key}`);
  const start = found + key.length + TYPE_BYTES + LENGTH_BYTES;
  const end = start + Number(header.readBigUInt64LE(start - LENGTH_BYTES));
  const value = Buffer.from(edit(header.toString("utf8", start, end)));
  header.writeBigUInt64LE(BigInt(value.length), start - LENGTH_BYTES);
  return Buffer.concat([header.subarray(0, start), value, header.subarray(end)]);
}

const file = openSync(process.argv[2], "r+");
const header = Buffer.alloc(HEADER_BYTES);
readSync(file, header);
const named = edited(header, "tokenizer.ggml.pre", () => "smollm");
// The tensors have to stay where they are, so a template that is never used takes up the slack.
const slack = " ".repeat(HEADER_BYTES - named.length);
writeSync(
  file,
  edited(named, "tokenizer.chat_template", (template) => template + slack),
  0,
  HEADER_BYTES,
  0,
);
closeSync(file);
