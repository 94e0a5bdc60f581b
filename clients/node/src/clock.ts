// The real clocks and timers. Fake timers replace the usual ones, even those of Node's modules, and
// may have done so before this file is loaded.
import { performance } from 'node:perf_hooks';
import { runInNewContext } from 'node:vm';
import { MessageChannel } from 'node:worker_threads';

const { now } = Object.getPrototypeOf(performance) as typeof performance;
const wall = runInNewContext('Date.now') as () => number;

const newCell = () => new Int32Array(new SharedArrayBuffer(4));
const neverSet = newCell();

export function monotonic(): number {
  return now.call(performance);
}

export function block(ms: number): void {
  Atomics.wait(neverSet, 0, 0, ms);
}

/** Keeps no process alive. */
export async function rest(ms: number): Promise<void> {
  await Atomics.waitAsync(neverSet, 0, 0, Math.max(ms, 0.001)).value;
}

/** Keeps the process alive until the promise has settled. */
export function holdProcess<T>(promise: Promise<T>): Promise<T> {
  const { port1 } = new MessageChannel();
  port1.ref();
  return promise.finally(() => port1.close());
}

export const sleep = (ms: number) => holdProcess(rest(ms));

/** Keeps no process alive. Returns a function that calls the action off. */
export function after(ms: number, action: () => void): () => void {
  const cell = newCell();
  void Promise.resolve(Atomics.waitAsync(cell, 0, 0, ms).value).then(() => cell[0] || action());
  return () => {
    cell[0] = 1;
    Atomics.notify(cell, 0);
  };
}

/** The monotonic clock stands still while a machine is suspended, and the wall clock goes on. */
export class SuspendWatch {
  #wallMs = wall();
  #leadMs = this.#wallMs - monotonic();

  /** By over a second since the last call. A wall clock that stands still is a test's. */
  haveClocksParted(before: number): boolean {
    const wallMs = wall();
    const haveParted = Math.abs(wallMs - before - this.#leadMs) > 1000 && wallMs !== this.#wallMs;
    // The thread may have been stopped between the two readings.
    if (haveParted && monotonic() - before > 100) return this.haveClocksParted(monotonic());
    this.#wallMs = wallMs;
    this.#leadMs = wallMs - before;
    return haveParted;
  }
}
