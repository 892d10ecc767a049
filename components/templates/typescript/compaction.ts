// Shortens a command's output. This one keeps its end.

import type { Source } from "ues:component/compaction@2.0.0";

class Session {
  #maxBytes: number;
  #kept = "";

  constructor(source: Source) {
    this.#maxBytes = source.maxBytes;
  }

  // The output may be larger than our memory, so only a bounded part of it can be held.
  feed(text: string): void {
    const all = this.#kept + text.slice(Math.max(0, text.length - this.#maxBytes));
    this.#kept = [...all].slice(Math.max(0, all.length - this.#maxBytes)).join("");
  }

  finish(): string {
    const bytes = new TextEncoder().encode(this.#kept);
    return new TextDecoder().decode(bytes.slice(Math.max(0, bytes.length - this.#maxBytes))).replaceAll("\ufffd", "");
  }
}

export const compaction = { Session };
