// The one statement, by node-postgres.
import { Socket } from 'node:net';
import pg from 'pg';
import { holdProcess, monotonic, rest } from './clock.js';
import { SetupError } from './errors.js';
import type { Reserve } from './holder.js';

const CANCEL_MS = 2000;
const KEPT_REQUESTS = 30; // on a kept connection, before the client looks whether there is room again

// What node-postgres has, and its types leave out.
type Client = pg.Client & {
  binary: boolean; processID: number; secretKey: number; connectionParameters: { query_timeout: unknown };
};

function makeClient(config: pg.ClientConfig): Client {
  const url = config.connectionString;
  let client;
  try {
    // The driver would quote the text, or the piece of a password that it took for a host.
    if (!url || (/^(\w[\w+]*:|\/)/.test(url) && !/\/\/[^/?#]*(\/[^?]*|#.*|\?[^=]*)@/.test(url))) {
      client = new pg.Client({ fallback_application_name: 'pg-snowflake', ...config }) as Client;
    }
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof URIError)) throw error;
  }
  if (client ? /^[^/]*,|,\//.test(client.host) : /\/\/([^/?#]*@)?[^/?#@]*,[^@]*$/.test(url ?? '')) {
    throw new SetupError('node-postgres cannot connect to a list of hosts\n' +
      'Give one host that leads to the primary, or a function that runs the statement.');
  }
  if (!client) {
    throw new SetupError(
      'the connection string is not valid\nGive a URL, and percent-encode any /, ?, # or % of the password.');
  }
  client.binary = false; // it reads binary values as UTF-8, which changes them
  client.connectionParameters.query_timeout = false; // it would leave the backend waiting
  client.on('error', () => undefined); // the pending call fails too
  return client;
}

export function readConfig(source: string | pg.ClientConfig): pg.ClientConfig {
  // A pool's options hide their password from a spread.
  const config = typeof source === 'string'
    ? { connectionString: source.trim() } : { ...source, password: source.password };
  makeClient({ ...config, stream: undefined });
  return config;
}

/**
 * A backend that waits for a lock or a standby does not notice a closed connection. A cancel ends
 * one wait for a standby, and the call may come to another.
 */
async function cancel(client: Client, reply: Promise<unknown>): Promise<void> {
  const packet = Buffer.alloc(16);
  [16, 80877102, client.processID, client.secretKey].forEach((word, n) => packet.writeInt32BE(word, 4 * n));
  const { host, port } = client;
  const ended = reply.then(() => true, () => true);
  for (let pauseMs = 100, until = monotonic() + CANCEL_MS; monotonic() < until; pauseMs *= 2) {
    const socket = new Socket().unref().on('error', () => undefined).resume();
    socket.connect(host.startsWith('/') ? { path: `${host}/.s.PGSQL.${port}` } : { host, port }).write(packet);
    // As libpq does, wait until the other side closes: PgBouncer needs the sender until then.
    await Promise.race([new Promise((resolve) => socket.on('close', resolve)), rest(until - monotonic())]);
    socket.destroy();
    if (await Promise.race([ended, rest(Math.min(pauseMs, until - monotonic()))])) break;
  }
}

// A process that runs out of work cancels its calls before it ends.
const callsUnderWay = new Set<() => void>();
const giveUpCalls = () => callsUnderWay.forEach((giveUp) => giveUp());

/**
 * Connects anew for each request, so that clients take up none of max_connections. After a server
 * had no room, it keeps the next connection that it gets, until the signal `closed`.
 */
export function reserveByPg(config: pg.ClientConfig, schema: string | undefined, closed?: AbortSignal): Reserve {
  const path = schema ? `${pg.escapeIdentifier(schema)}.` : '';
  const call = `CALL ${path}snowflake_reserve($1::integer, NULL, $2::bigint, NULL, NULL)`;
  let kept: Client | undefined;
  let keepFor = 0;
  closed?.addEventListener('abort', () => void kept?.end());

  async function connect(aborted: Promise<void>): Promise<Client> {
    let old = kept;
    kept = undefined;
    if (old && keepFor > 0) return old;
    const client = makeClient({ stream: () => new Socket().unref(), ...config });
    try {
      if (await Promise.race([client.connect().then(() => true), aborted])) return client;
      throw new Error(`no answer from ${client.host}, port ${client.port}, in time`);
    } catch (error) {
      client.connection.stream.destroy();
      const { code, message } = error as pg.DatabaseError;
      if (code === '53300' || /no more connections/.test(message)) keepFor = KEPT_REQUESTS; // or PgBouncer's
      if (!old || keepFor === 0) throw error;
      const same = old;
      old = undefined;
      return same;
    } finally {
      void old?.end();
    }
  }

  return async (shard, endMs, signal) => {
    signal.throwIfAborted();
    let giveUp!: () => void;
    const aborted = new Promise<void>((resolve) => signal.addEventListener('abort', (giveUp = () => resolve())));
    const client = await connect(aborted);
    if (callsUnderWay.add(giveUp).size === 1) process.on('beforeExit', giveUpCalls);
    try {
      const reply = client.query(call, [shard, endMs]);
      const result = await Promise.race([reply, aborted]);
      if (!result) {
        await holdProcess(cancel(client, reply));
        throw signal.reason ?? new Error('the process is ending');
      }
      if (keepFor > 0) [kept, keepFor] = [client, keepFor - 1];
      return result.rows[0];
    } finally {
      if (callsUnderWay.delete(giveUp) && callsUnderWay.size === 0) process.off('beforeExit', giveUpCalls);
      if (client !== kept) void client.end();
    }
  };
}
