// Makes one request on a worker thread, for a caller whose event loop cannot.
import { existsSync } from 'node:fs';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker, workerData } from 'node:worker_threads';
import pg from 'pg';
import { block, holdProcess, monotonic } from './clock.js';
import { reserveByPg } from './driver.js';
import { REQUEST_SHARE, type ReserveSync } from './holder.js';

interface Job {
  config: pg.ClientConfig;
  defaults: pg.Defaults;
  schema: string | undefined;
  held: [number | null, number | null];
  limitMs: number;
  port: MessagePort;
}

/** Undefined where no worker can do it: in a bundle, or with a function among the settings. */
export function reserveInThread(
  source: pg.ClientConfig, schema: string | undefined, timeoutMs: number,
): ReserveSync | undefined {
  let file: string, settings: Pick<Job, 'config' | 'defaults'>;
  try {
    file = `${__dirname}/reserve-thread.js`;
    // node-postgres hides the key from a copy.
    const ssl = typeof source.ssl === 'object' ? { ...source.ssl, key: source.ssl.key } : source.ssl;
    settings = structuredClone({ config: { ...source, ssl }, defaults: pg.defaults });
  } catch {
    return undefined;
  }
  return !existsSync(file) ? undefined : (...held) => {
    const until = monotonic() + timeoutMs;
    const { port1, port2: port } = new MessageChannel();
    const job: Job = { ...settings, schema, held, limitMs: timeoutMs * REQUEST_SHARE, port };
    new Worker(file, { workerData: { snowflakeJob: job }, transferList: [port], execArgv: [] })
      .on('error', () => undefined).unref();
    let reply;
    while (!(reply = receiveMessageOnPort(port1)) && monotonic() < until) block(2);
    port1.close();
    if (reply?.message.row) return reply.message.row;
    throw reply?.message.error ?? new Error(`no reply within ${timeoutMs} ms`);
  };
}

if (workerData?.snowflakeJob) {
  const { config, defaults, schema, held, limitMs, port } = workerData.snowflakeJob as Job;
  Object.assign(pg.defaults, defaults);
  void holdProcess(Promise.resolve(reserveByPg(config, schema)(...held, AbortSignal.timeout(limitMs)))).then(
    (row) => port.postMessage({ row }),
    ({ message, code, hint }: pg.DatabaseError) => port.postMessage({ error: { message, code, hint } }));
}
