import type { ClientConfig } from 'pg';
import { block, holdProcess, monotonic, rest, sleep } from './clock.js';
import { readConfig, reserveByPg } from './driver.js';
import { SetupError } from './errors.js';
import { Holder, type Reserve, type ReserveSync } from './holder.js';
import type { Fields, Layout } from './layout.js';
import { reserveInThread } from './reserve-thread.js';

export interface Options {
  /** The extension's schema, if it is not on the search_path. */
  schema?: string;
  /** The longest wait for the database: 10,000 unless given. */
  timeoutMs?: number;
}

const forgotten = new FinalizationRegistry<Holder>((holder) => holder.close());

/** Its state is private, so no copy of it can reach a worker or another process. */
export class Client {
  readonly #holder: Holder;
  readonly #reserveSync: ReserveSync | undefined;

  constructor(holder: Holder, readonly layout: Layout, reserveSync?: ReserveSync) {
    this.#holder = holder;
    this.#reserveSync = reserveSync;
    forgotten.register(this, holder);
  }

  async next(): Promise<bigint> {
    const holder = this.#holder;
    const now = monotonic();
    if (holder.isOpen(now)) return holder.take();
    // A caller that awaits nothing else would starve the renewal.
    if (now >= holder.dueAt) await sleep(0);
    for (const since = monotonic(); ;) {
      const pauseMs = holder.open(monotonic());
      if (pauseMs === 0) return holder.take();
      await sleep(pauseMs ?? holder.ask(since));
    }
  }

  /** As next, but it blocks where next would await. */
  nextSync(): bigint {
    const holder = this.#holder;
    const since = monotonic();
    if (!holder.isOpen(since)) this.#openSync(since);
    return holder.take();
  }

  decode(id: bigint | string): Fields {
    return this.layout.decode(id);
  }

  /** Stops renewing. The shard is free again when its span ends. */
  close(): void {
    this.#holder.close();
  }

  #openSync(since: number): void {
    for (let pauseMs = this.#holder.open(since); pauseMs !== 0; pauseMs = this.#holder.open(monotonic())) {
      if (pauseMs) block(pauseMs);
      else this.#holder.renewSync(this.#reserveSync, since);
    }
  }
}

/** Fake timers can stop process.nextTick, and with it all of this thread's sockets. */
async function areTicksFrozen(): Promise<boolean> {
  let hasRun = false;
  process.nextTick(() => (hasRun = true));
  await rest(0);
  return !hasRun;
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
  let makeReserve: (closed: AbortSignal) => Reserve, reserveSync;
  if (typeof source === 'function') {
    makeReserve = () => source;
  } else {
    const config = readConfig(source);
    const inThread = (reserveSync = reserveInThread(config, schema, timeoutMs));
    makeReserve = (closed) => {
      const reserve = reserveByPg(config, schema, closed);
      return async (shard, endMs, signal) =>
        inThread && await areTicksFrozen() ? inThread(shard, endMs) : reserve(shard, endMs, signal);
    };
  }
  const holder = new Holder(makeReserve, timeoutMs);
  try {
    const since = monotonic();
    await holdProcess(holder.start());
    while (!holder.tenure) await sleep(holder.ask(since));
  } catch (error) {
    holder.close();
    throw error;
  }
  return new Client(holder, holder.tenure.layout, reserveSync);
}
