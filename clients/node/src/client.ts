import { performance } from 'node:perf_hooks';
import { setImmediate, setTimeout } from 'node:timers/promises';
import type { ClientConfig } from 'pg';
import { reserveByPg } from './driver.js';
import { SetupError } from './errors.js';
import { Holder, type Reserve } from './holder.js';
import type { Fields, Layout } from './layout.js';

export interface Options {
  /** The extension's schema, if it is not on the search_path. */
  schema?: string;
  /** The longest wait for the database: 10,000 unless given. */
  timeoutMs?: number;
}

const forgotten = new FinalizationRegistry<Holder>((holder) => holder.close());
const neverSet = new Int32Array(new SharedArrayBuffer(4));

/** Its state is private, so no copy of it can reach a worker or another process. */
export class Client {
  readonly #holder: Holder;

  constructor(holder: Holder, readonly layout: Layout) {
    this.#holder = holder;
    forgotten.register(this, holder);
  }

  async next(): Promise<bigint> {
    const holder = this.#holder;
    const now = performance.now();
    if (holder.isOpen(now)) return holder.take();
    // A caller that awaits nothing else would starve the renewal.
    if (now >= holder.dueAt) await setImmediate();
    for (const since = performance.now(); ;) {
      const pauseMs = holder.open(performance.now());
      if (pauseMs === 0) return holder.take();
      await setTimeout(pauseMs ?? holder.ask(since));
    }
  }

  /** Throws where next would wait for the database. After a spent tick it blocks until the next. */
  nextSync(): bigint {
    const holder = this.#holder;
    for (;;) {
      const now = performance.now();
      const pauseMs = holder.open(now) ?? holder.refuse(now);
      if (pauseMs === 0) return holder.take();
      Atomics.wait(neverSet, 0, 0, pauseMs);
    }
  }

  decode(id: bigint | string): Fields {
    return this.layout.decode(id);
  }

  /** Stops renewing. The shard is free again when its span ends. */
  close(): void {
    this.#holder.close();
  }
}

/** Takes a URL, the settings of a pg.Client, or a function that runs the statement. */
export async function connect(
  source: string | ClientConfig | Reserve = {}, { schema, timeoutMs = 10_000 }: Options = {},
): Promise<Client> {
  if (!(timeoutMs > 0 && timeoutMs <= 3_600_000)) {
    throw new SetupError(`the timeout is ${timeoutMs}\nGive milliseconds, above 0 and up to an hour.`);
  }
  // Read as settings, a pool would lead to the default database, whose spans mean nothing here.
  if (typeof source === 'object' && (source instanceof URL || 'query' in source)) {
    throw new SetupError('cannot connect to this object\nGive a string, settings or a function.');
  }
  const holder = new Holder(typeof source === 'function' ? source : reserveByPg(source, schema), timeoutMs);
  try {
    for (const since = performance.now(); !holder.tenure;) await setTimeout(holder.ask(since));
  } catch (error) {
    holder.close();
    throw error;
  }
  return new Client(holder, holder.tenure.layout);
}
