// The generator, and the timer that renews its span. No method waits, and nothing here keeps a
// process alive.
import { performance } from 'node:perf_hooks';
import { ClosedError, explain, NotReadyError, SnowflakeError } from './errors.js';
import { readGrant, Tenure } from './tenure.js';

/** Calls snowflake_reserve with a shard and an end_ms, and gives the row. */
export type Reserve =
  (shard: number | null, endMs: number | null, signal: AbortSignal) => PromiseLike<unknown>;

const LEAST_PAUSE_MS = 20; // between two requests
const RETRY_MS = 1000;
const FRESH_MS = 100; // for so long a failure answers callers, without a new request

export class Holder {
  tenure: Tenure | undefined;
  /** A renewal needs the event loop from then on. */
  dueAt = 0;
  readonly #reserve: Reserve;
  readonly #timeoutMs: number;
  #held: [number | null, number | null] = [null, null];
  #request: AbortController | undefined;
  #timer: NodeJS.Timeout | undefined;
  #answeredAt = -Infinity;
  #failure: { error: SnowflakeError; sent: number } | undefined;
  #isClosed = false;

  // The open tick.
  #nextId = 0n;
  #step = 1n;
  #left = 0;
  #openUntil = -Infinity;

  constructor(reserve: Reserve, timeoutMs: number) {
    this.#reserve = reserve;
    this.#timeoutMs = timeoutMs;
  }

  isOpen(now: number): boolean {
    return this.#left > 0 && now < this.#openUntil;
  }

  /** From a tick that is open. */
  take(): bigint {
    const id = this.#nextId;
    this.#nextId = id + this.#step;
    this.#left--;
    return id;
  }

  /** 0 if a tick is open now, or how long until one can be. Undefined if there is no span. */
  open(now: number): number | undefined {
    if (this.isOpen(now)) return 0;
    const { tenure } = this;
    if (!tenure || this.#isClosed) return undefined;
    const pauseMs = tenure.pauseMs(now);
    if (pauseMs > 0) return pauseMs;
    const tick = tenure.takeTick(now);
    if (!tick) return undefined;

    // As on the server, a quiet tick's sequence carries on, so that id % 16 stays even.
    const { layout } = tenure;
    const reached = layout.sequenceCount - this.#left;
    const first = reached > layout.sequenceCount / 2 ? 0 : reached & ((layout.sequenceCount - 1) >> 3);
    this.#nextId = layout.compose(tick.timeMs, tick.shard, first);
    this.#step = layout.compose(layout.epochMs, 0, 1);
    this.#left = layout.sequenceCount - first;
    this.#openUntil = tenure.tickEndsAt();
    return 0;
  }

  /** For a caller that has had no span since then: throws, or says how long to sleep. */
  ask(since: number): number {
    if (this.#isClosed) throw new ClosedError('the client is closed\nConnect anew.');
    if (this.#failure && this.#failure.sent >= since - FRESH_MS) throw this.#failure.error;
    const now = performance.now();
    if (now - since > this.#timeoutMs) throw explain(`no span within ${this.#timeoutMs} ms`);
    if (!this.#request && now - this.#answeredAt >= LEAST_PAUSE_MS) void this.#renew();
    return Math.min(1 + (now - since) / 8, 50);
  }

  /** For a caller that cannot wait. */
  refuse(now: number): never {
    this.ask(now);
    throw this.#failure?.error ?? new NotReadyError(
      'the span ended while the event loop was not running\nUse await next(), which waits for a new one.');
  }

  close(): void {
    this.#isClosed = true;
    this.#left = 0;
    clearTimeout(this.#timer);
    this.#request?.abort();
  }

  async #renew(): Promise<void> {
    clearTimeout(this.#timer);
    const request = (this.#request = new AbortController());
    const sent = (this.dueAt = performance.now());
    try {
      const grant = readGrant(await new Promise((resolve, reject) => {
        this.#timer = setTimeout(reject, this.#timeoutMs, `no reply within ${this.#timeoutMs} ms`).unref();
        Promise.resolve(this.#reserve(...this.#held, request.signal)).then(resolve, reject);
      }));
      this.#held = [grant.shard, grant.endMs];
      const tenure = this.tenure ?? new Tenure(grant.layout);
      tenure.accept(grant, sent, performance.now());
      this.tenure = tenure;
      this.#openUntil = tenure.tickEndsAt();
      this.#failure = undefined;
    } catch (thrown) {
      this.#failure = { error: explain(thrown), sent };
      request.abort();
    }
    clearTimeout(this.#timer);
    this.#request = undefined;
    if (this.#isClosed) return;

    const now = (this.#answeredAt = performance.now());
    const thirdMs = (this.tenure?.remainingMs(now) ?? 0) / 3 || RETRY_MS;
    const pauseMs = Math.max(this.#failure ? Math.min(thirdMs, RETRY_MS) : thirdMs, LEAST_PAUSE_MS);
    this.dueAt = now + pauseMs;
    this.#timer = setTimeout(() => void this.#renew(), pauseMs).unref();
  }
}
