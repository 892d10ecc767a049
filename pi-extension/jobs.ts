/** The work in flight in one Pi session, so that the session does not end before the working tree is restored. */
export class Jobs {
  readonly #shutdown = new AbortController();
  readonly #running = new Set<Promise<unknown>>();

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

  async shutDown(): Promise<void> {
    this.#shutdown.abort();
    await Promise.allSettled(this.#running);
  }
}
