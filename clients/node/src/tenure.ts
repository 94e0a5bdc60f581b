// The spans that a client holds, and its clock. Every `now` is monotonic, in milliseconds.
import { inspect } from 'node:util';
import { ClockError, SetupError } from './errors.js';
import { Layout } from './layout.js';

export interface Span {
  shard: number;
  startMs: number;
  endMs: number;
}

export interface Grant extends Span {
  nowMs: number;
  layout: Layout;
}

export function readGrant(row: unknown): Grant {
  try {
    const columns = row as Record<string, string>;
    const whole = (name: string) => Number(BigInt(columns[name] as string));
    const grant = {
      shard: whole('shard'), startMs: whole('start_ms'), endMs: whole('end_ms'), nowMs: whole('now_ms'),
      layout: new Layout(columns['layout'] as string),
    };
    // With binary: true, node-postgres turns bytes into UTF-8's EF BF BD, which reads as 2037.
    const isMangled = Math.floor(grant.nowMs / 2 ** 16) === 0x1efbfbd && Math.abs(grant.nowMs - Date.now()) > 1e8;
    if (grant.shard >= 0 && grant.shard < grant.layout.shardCount && !isMangled) return grant;
  } catch {
    // As for a shard that does not fit.
  }
  throw new SetupError(
    `cannot read the reply ${inspect(row, { depth: 0 })}\nReturn the row of snowflake_reserve, in text format.`);
}

export class Tenure {
  #spans: Span[] = []; // on tick boundaries, in the order of their ends
  #offsetMs = -Infinity; // the server's clock less ours
  #unusedMs: number; // only grows, so no tick is taken twice
  #takenAtMs = NaN;

  constructor(readonly layout: Layout) {
    this.#unusedMs = layout.epochMs;
  }

  accept(grant: Grant, sent: number, now: number): void {
    const { layout } = this;
    if (grant.layout.text !== layout.text) {
      throw new SetupError(`the database's layout changed to ${grant.layout.text}\nCreate a new client.`);
    }
    const roundUp = (ms: number) => Math.min(layout.tickStart(ms + layout.tickMs - 1), layout.endMs);
    this.remainingMs(now);
    if (roundUp(grant.endMs) < (this.#spans.at(-1)?.endMs ?? this.#unusedMs)) {
      throw new ClockError(
        "the server's clock is behind this client's IDs\nCheck that clock, or wait until it has caught up.");
    }
    // The server read its clock between the two, so a late reply does not set ours back.
    this.#offsetMs = Math.min(Math.max(this.#offsetMs, grant.nowMs - now), grant.nowMs + 1 - sent);
    this.#spans.push({ shard: grant.shard, startMs: roundUp(grant.startMs), endMs: roundUp(grant.endMs) });
  }

  dropSpans(): void {
    this.#spans = [];
  }

  /** Drops the spans that are used up or past, and adds up the rest. */
  remainingMs(now: number): number {
    let reachedMs = Math.max(this.#clockTick(now), this.#unusedMs);
    this.#spans = this.#spans.filter((span) => {
      span.startMs = Math.max(span.startMs, reachedMs);
      if (span.startMs >= span.endMs) return false;
      reachedMs = span.endMs;
      return true;
    });
    return this.#spans.reduce((total, span) => total + span.endMs - span.startMs, 0);
  }

  /** One tick is taken in each tick of the clock, so that a burst cannot eat the span. */
  pauseMs(now: number): number {
    if (this.#clockTick(now) !== this.#takenAtMs) return 0;
    return this.#takenAtMs + this.layout.tickMs - (now + this.#offsetMs);
  }

  takeTick(now: number): { timeMs: number; shard: number } | undefined {
    const clockMs = this.#clockTick(now);
    const fromMs = Math.max(clockMs, this.#unusedMs);
    let span;
    while ((span = this.#spans[0]) && Math.max(span.startMs, fromMs) >= span.endMs) this.#spans.shift();
    if (!span) return undefined;
    const timeMs = Math.max(span.startMs, fromMs);
    this.#unusedMs = timeMs + this.layout.tickMs;
    this.#takenAtMs = clockMs;
    return { timeMs, shard: span.shard };
  }

  tickEndsAt(): number {
    return this.#unusedMs - this.#offsetMs;
  }

  #clockTick(now: number): number {
    return this.layout.tickStart(Math.floor(now + this.#offsetMs));
  }
}
