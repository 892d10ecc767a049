import { OUTPUT_HEAD_BYTES, OUTPUT_TAIL_BYTES } from "./limits.ts";

/** Both ends of a stream of any length. */
export class BoundedOutput {
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);
  #total = 0;

  push(chunk: Buffer): void {
    this.#total += chunk.length;
    const room = OUTPUT_HEAD_BYTES - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(room)]).subarray(-OUTPUT_TAIL_BYTES);
  }

  get truncated(): boolean {
    return this.#total > OUTPUT_HEAD_BYTES + OUTPUT_TAIL_BYTES;
  }

  get text(): string {
    if (!this.truncated) return Buffer.concat([this.#head, this.#tail]).toString();
    const cut = this.#total - this.#head.length - this.#tail.length;
    return `${this.#head}\n[output cut: ${cut} of ${this.#total} bytes left out here]\n${this.#tail}`;
  }
}

/** Splits on LF alone: `readline` also splits on U+2028, which JSON strings may hold unescaped. */
export function lineSplitter(onLine: (line: string) => void): (chunk: Buffer) => void {
  let pending: Buffer[] = [];
  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf("\n"); end !== -1; end = chunk.indexOf("\n", start)) {
      const line = Buffer.concat([...pending, chunk.subarray(start, end)]);
      pending = [];
      start = end + 1;
      onLine(line.toString());
    }
    pending.push(chunk.subarray(start));
  };
}

export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
