/** The work in flight in one Pi session, so that the session does not end before that work has tidied up. */
export class Jobs {
  readonly #shutdown = new AbortController();
  readonly #running = new Set<Promise<unknown>>();
  /** The runs that take the user's words while they go. */
  readonly listeners = new Set<(text: string) => void>();

  /** Runs `work` with a signal that fires on `signal` or when the session ends. */
  async run<T>(signal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const job = work(signal ? AbortSignal.any([signal, this.#shutdown.signal]) : this.#shutdown.signal);
    this.#running.add(job);
    try {
      return await job;
    } finally {
      this.#running.delete(job);
    }
  }

  /** Passes `text` to the children at work. False when there is none, or when it is a command for Pi. */
  steer(text: string): boolean {
    if (this.listeners.size === 0 || !/^\s*[^\s/!]/.test(text)) return false;
    for (const listener of this.listeners) listener(text);
    return true;
  }

  async shutDown(): Promise<void> {
    this.#shutdown.abort();
    await Promise.allSettled(this.#running);
  }
}
