// The one statement, by node-postgres.
import { Socket } from 'node:net';
import pg from 'pg';
import { SetupError } from './errors.js';
import type { Reserve } from './holder.js';

function makeClient(config: pg.ClientConfig): pg.Client {
  try {
    // The driver would quote the text, or the piece of a password that it took for a host.
    const url = config.connectionString;
    if (!url || (/^(\w[\w+]*:|\/)/.test(url) && !/\/\/[^/?#]*(\/[^?]*|#.*|\?[^=]*)@/.test(url))) {
      return new pg.Client({ fallback_application_name: 'pg-snowflake', ...config });
    }
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof URIError)) throw error;
  }
  throw new SetupError(
    'the connection string is not valid\nGive a URL, and percent-encode any /, ?, # or % of the password.');
}

export function reserveByPg(source: string | pg.ClientConfig, schema: string | undefined): Reserve {
  // A pool's options hide their password from a spread.
  const config = typeof source === 'string'
    ? { connectionString: source.trim() } : { ...source, password: source.password };
  const path = schema ? `${pg.escapeIdentifier(schema)}.` : '';
  const call = `CALL ${path}snowflake_reserve($1::integer, NULL, $2::bigint, NULL, NULL)`;

  // No connection is kept: thousands of clients need none of the server's slots, and a failover
  // leaves none that is stale.
  return async (shard, endMs, signal) => {
    const socket = new Socket().unref();
    signal.addEventListener('abort', () => socket.destroy());
    const client = makeClient({ stream: () => socket, ...config });
    client.on('error', () => undefined); // the pending call fails too
    try {
      await client.connect();
      return (await client.query(call, [shard, endMs])).rows[0];
    } finally {
      void client.end();
    }
  };
}
