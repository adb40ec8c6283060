/** Runs one task at a time. A new one aborts the one that runs, and replaces the one that waits. */
export class Latest {
  #controller = new AbortController();
  #done: Promise<void> = Promise.resolve();

  /** A failure is reported only if the task is still the latest. */
  run(task: (signal: AbortSignal) => Promise<void>, report: (error: unknown) => void): Promise<void> {
    this.#controller.abort();
    const { signal } = (this.#controller = new AbortController());
    this.#done = this.#done
      .then(() => (signal.aborted ? undefined : task(signal)))
      .catch((error: unknown) => (signal.aborted ? undefined : report(error)));
    return this.#done;
  }
}
