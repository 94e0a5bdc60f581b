// Where time, shard and sequence sit in an ID. Times are Unix milliseconds.

const END_OF_TIME_MS = 9_200_000_000_000_000n; // the server's
const FORM =
  /^time=(\d\d?) shard=(\d\d?) sequence=(\d\d?) tick=([1-9]\d{0,2}ms|1s) epoch=(\S{23}Z) lowest=(shard|sequence)$/;

export interface Fields {
  createdAt: Date;
  shard: number;
  sequence: number;
}

export class Layout {
  readonly text: string;
  readonly epochMs: number;
  /** The first time that no ID can hold. */
  readonly endMs: number;
  readonly tickMs: number;
  readonly shardCount: number;
  readonly sequenceCount: number;
  readonly #ticks: bigint;
  readonly #lowBits: bigint;
  readonly #shardShift: bigint;
  readonly #sequenceShift: bigint;

  /** Takes a layout as the server prints it. */
  constructor(text: string) {
    this.text = text.trim();
    const [, ...parts] = FORM.exec(this.text) ?? [];
    const [timeBits = 0, shardBits = 0, sequenceBits = 0] = parts.map(Number);
    const [tick = '', epoch = '', lowest] = parts.slice(3);
    const lowBits = shardBits + sequenceBits;
    this.epochMs = Date.parse(epoch);
    if (timeBits < 1 || timeBits + lowBits > 64 || Math.max(shardBits, sequenceBits) > 31 ||
        Number.isNaN(this.epochMs)) {
      throw new RangeError(`'${text}' is not a layout as snowflake_current_layout() prints it`);
    }
    this.tickMs = tick === '1s' ? 1000 : parseInt(tick);
    this.shardCount = 2 ** shardBits;
    this.sequenceCount = 2 ** sequenceBits;
    this.#lowBits = BigInt(lowBits);
    this.#shardShift = BigInt(lowest === 'shard' ? 0 : sequenceBits);
    this.#sequenceShift = BigInt(lowest === 'shard' ? shardBits : 0);
    const byBits = 1n << BigInt(Math.min(timeBits, 63 - lowBits)); // the sign bit is never used
    const byTime = (END_OF_TIME_MS - BigInt(this.epochMs)) / BigInt(this.tickMs);
    this.#ticks = byBits < byTime ? byBits : byTime;
    this.endMs = this.epochMs + Number(this.#ticks) * this.tickMs;
  }

  tickStart(timeMs: number): number {
    return this.epochMs + Math.floor((timeMs - this.epochMs) / this.tickMs) * this.tickMs;
  }

  /** The caller has checked that the fields fit. */
  compose(timeMs: number, shard: number, sequence: number): bigint {
    return (BigInt(Math.floor((timeMs - this.epochMs) / this.tickMs)) << this.#lowBits) |
      (BigInt(shard) << this.#shardShift) | (BigInt(sequence) << this.#sequenceShift);
  }

  decode(id: bigint | string): Fields {
    if (typeof id === 'number' && !Number.isSafeInteger(id)) {
      throw new RangeError(`${id} has lost digits: keep IDs as bigints or strings`);
    }
    const bits = /^\s*\d+\s*$/.test(String(id)) ? BigInt(id) : -1n;
    const tick = bits >> this.#lowBits;
    if (tick < 0n || tick >= this.#ticks) {
      throw new RangeError(`${id} is not an ID of the layout ${this.text}`);
    }
    return {
      createdAt: new Date(this.epochMs + Number(tick) * this.tickMs),
      shard: Number((bits >> this.#shardShift) % BigInt(this.shardCount)),
      sequence: Number((bits >> this.#sequenceShift) % BigInt(this.sequenceCount)),
    };
  }
}
