// The generator, and the timer that renews its span. Nothing here keeps a process alive.
import { after, monotonic, SuspendWatch } from './clock.js';
import { ClosedError, explain, NotReadyError, SnowflakeError } from './errors.js';
import { readGrant, Tenure } from './tenure.js';

/** Calls snowflake_reserve with a shard and an end_ms, and gives the row. */
export type Reserve =
  (shard: number | null, endMs: number | null, signal: AbortSignal) => PromiseLike<unknown>;
export type ReserveSync = (shard: number | null, endMs: number | null) => unknown;

export const REQUEST_SHARE = 0.8; // of the timeout. The rest is for canceling, before the caller goes on.
const LEAST_PAUSE_MS = 20; // between two requests
const RETRY_MS = 1000;
const FRESH_MS = 100; // for so long a failure answers callers, without a new request
const SLICE_MS = 100; // a request's time is counted in these

export class Holder {
  tenure: Tenure | undefined;
  /** A renewal needs the event loop from then on. */
  dueAt = 0;
  readonly #reserve: Reserve;
  readonly #timeoutMs: number;
  #held: [number | null, number | null] = [null, null];
  #request: AbortController | undefined;
  #clearTimer = (): void => undefined;
  #answeredAt = -Infinity;
  #failure: { error: SnowflakeError; sent: number } | undefined;
  #isClosed = false;
  readonly #closing = new AbortController();
  readonly #watch = new SuspendWatch();
  #resumedAt = -Infinity;

  // The open tick.
  #nextId = 0n;
  #step = 0n;
  #left = 0;
  #openUntil = -Infinity;

  constructor(makeReserve: (closed: AbortSignal) => Reserve, timeoutMs: number) {
    this.#reserve = makeReserve(this.#closing.signal);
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
    this.#noticeSuspension(now);
    const pauseMs = tenure.pauseMs(now);
    if (pauseMs > 0) return pauseMs;
    const tick = tenure.takeTick(now);
    if (!tick) return undefined;

    // As on the server, a quiet tick's sequence carries on, so that id % 16 stays even.
    const { layout } = tenure;
    const reached = layout.sequenceCount - this.#left;
    const first = reached > layout.sequenceCount / 2 ? 0 : reached & ((layout.sequenceCount - 1) >> 3);
    this.#nextId = layout.compose(tick.timeMs, tick.shard, first);
    this.#step ||= layout.compose(layout.epochMs, 0, 1);
    this.#left = layout.sequenceCount - first;
    this.#openUntil = tenure.tickEndsAt();
    return 0;
  }

  /** Makes the first request. Settles when that has ended, or at the timeout. */
  start(): Promise<void> {
    return new Promise((resolve) => {
      const clear = after(this.#timeoutMs, resolve);
      void this.#renew().then(resolve).finally(clear);
    });
  }

  /** For a caller that has had no span since then: throws, or says how long to sleep. */
  ask(since: number): number {
    this.#refuseIfClosed();
    if (this.#failure && this.#failure.sent >= since - FRESH_MS) throw this.#failure.error;
    const waitedMs = monotonic() - since;
    if (waitedMs >= this.#timeoutMs) throw explain(`timed out after ${this.#timeoutMs} ms`);
    if (!this.#request && monotonic() - this.#answeredAt >= LEAST_PAUSE_MS) void this.#renew();
    return Math.min(1 + waitedMs / 8, 50, this.#timeoutMs - waitedMs);
  }

  /** For a caller that has no span and cannot await one. Blocks for it, or throws. */
  renewSync(reserve: ReserveSync | undefined, since: number): void {
    this.#refuseIfClosed();
    // While the event loop keeps trying a database that is away, callers must not block it.
    const sent = monotonic();
    if (!reserve || (this.#failure && sent < this.dueAt + RETRY_MS) || sent - since > this.#timeoutMs * 0.2) {
      this.ask(sent);
      throw this.#failure?.error ?? new NotReadyError(
        'the reserved IDs have run out, and the renewal has not finished\nUse await next(), which waits for it.');
    }
    this.#request?.abort();
    try {
      this.#accept(reserve(...this.#held), sent);
    } catch (thrown) {
      throw (this.#failure = { error: explain(thrown), sent }).error;
    } finally {
      this.#schedule();
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#left = 0;
    this.#clearTimer();
    this.#request?.abort();
    this.#closing.abort();
  }

  #refuseIfClosed(): void {
    if (this.#isClosed) throw new ClosedError('the client is closed\nCreate a new client.');
  }

  /** The spans may be long past, or be in use in other copies of a snapshot. */
  #noticeSuspension(now = monotonic()): void {
    if (!this.#watch.haveClocksParted(now)) return;
    this.tenure?.dropSpans();
    this.#left = 0;
    this.#held = [null, null];
    this.#failure = undefined;
    this.#resumedAt = monotonic();
  }

  /** One request at a time: a function that ignores its signal is waited for. */
  async #renew(): Promise<void> {
    this.#clearTimer();
    this.#noticeSuspension();
    const request = (this.#request = new AbortController());
    const sent = monotonic();
    this.#limit(request, this.#timeoutMs * REQUEST_SHARE);
    try {
      const row = await this.#reserve(...this.#held, request.signal);
      request.signal.throwIfAborted(); // a canceled grant may not have reached the standbys
      this.#accept(row, sent);
    } catch (thrown) {
      if (this.#request === request) this.#failure = { error: explain(thrown), sent };
    }
    if (this.#request === request) this.#schedule();
  }

  /** Time in which the event loop was blocked does not count, since a login takes many turns. */
  #limit(request: AbortController, leftMs: number): void {
    const start = (this.dueAt = monotonic());
    if (leftMs <= 0) return request.abort(new Error(`no reply within ${this.#timeoutMs * REQUEST_SHARE} ms`));
    this.#clearTimer = after(Math.min(leftMs, SLICE_MS),
      () => this.#limit(request, leftMs - Math.min(monotonic() - start, 2 * SLICE_MS)));
  }

  #accept(row: unknown, sent: number): void {
    const grant = readGrant(row);
    this.#noticeSuspension();
    if (sent < this.#resumedAt) return;
    this.#held = [grant.shard, grant.endMs];
    const tenure = this.tenure ?? new Tenure(grant.layout);
    tenure.accept(grant, sent, monotonic());
    this.tenure = tenure;
    this.#openUntil = tenure.tickEndsAt();
    this.#failure = undefined;
  }

  #schedule(): void {
    this.#clearTimer();
    this.#request = undefined;
    if (this.#isClosed) return;
    const now = (this.#answeredAt = monotonic());
    const thirdMs = (this.tenure?.remainingMs(now) ?? 0) / 3 || RETRY_MS;
    const pauseMs = Math.max(this.#failure ? Math.min(thirdMs, RETRY_MS) : thirdMs, LEAST_PAUSE_MS);
    this.dueAt = now + pauseMs;
    this.#clearTimer = after(pauseMs, () => void this.#renew());
  }
}
