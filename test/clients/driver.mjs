// Drives the Node client by the commands of test/lib/Driver.pm.
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import process from 'node:process';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { URL } from 'node:url';
import { inspect } from 'node:util';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { connect, Layout, SnowflakeError, UnavailableError } from 'pg-snowflake';

const recordFile = workerData?.recordFile ?? process.argv[2];
const clients = [];
let lastId, lastUrl;

async function take(client, count, isSync) {
  let runs = '';
  let first, start;
  let last = -2n;
  try {
    for (let n = 0; n < count; n++) {
      const id = isSync ? client.nextSync() : await client.next();
      if (id !== last + 1n) {
        if (id <= last) throw new RangeError('inversion');
        if (n > 0) runs += `${start} ${last}\n`;
        start = id;
        first ??= id;
      }
      last = id;
    }
  } finally {
    lastId = last;
    if (start !== undefined) appendFileSync(recordFile, `${runs}${start} ${last}\n`);
  }
  return `${first} ${last}`;
}

function script(text) {
  const rows = text.split(';').map((row) => row.trim().split(' '));
  return async () => {
    if (rows.length === 0) throw new Error('the script has ended');
    const [delayMs, shard, start_ms, end_ms, now_ms, ...layout] = rows.shift();
    await setTimeout(Number(delayMs), null, { ref: false });
    return { shard, start_ms, end_ms, now_ms, layout: layout.join(' ') };
  };
}

// Node cannot fork. A worker is handed a copy of the client, and uses it if it can.
async function inWorker(count) {
  const worker = new Worker(new URL(import.meta.url), {
    workerData: { recordFile, copy: clients.at(-1), url: lastUrl, count }, execArgv: [],
  });
  return once(worker, 'exit').then(([status]) => status, () => 1);
}

const commands = {
  async connect(timeoutMs, text) {
    const [schema, url] = text.split('\t');
    clients.push(await connect(url, { schema, timeoutMs: Number(timeoutMs) }));
    lastUrl = url;
  },
  async script(timeoutMs, text) {
    clients.push(await connect(script(text), { timeoutMs: Number(timeoutMs) }));
  },
  take: (count) => take(clients.at(-1), Number(count)),
  sync: (count) => take(clients.at(-1), Number(count), true),
  last: () => lastId,
  decode(id, layout) {
    const { createdAt, shard, sequence } = (layout ? new Layout(layout) : clients.at(-1)).decode(id);
    return `${createdAt.getTime()} ${shard} ${sequence}`;
  },
  async fork(length, count) {
    const statuses = await Promise.all(Array.from({ length }, () => inWorker(Number(count))));
    if (statuses.some(Boolean)) throw new UnavailableError('a child failed');
  },
  async threads(length, count) {
    await Promise.all(Array.from({ length }, (_, n) => take(clients[n % clients.length], Number(count))));
  },
  close: () => clients.at(-1).close(),
  atexit() {
    process.on('exit', () => take(clients.at(-1), 5000, true));
  },
  async forget() {
    clients.pop();
    await setTimeout(0);
    globalThis.gc();
  },
};

if (isMainThread) {
  process.on('SIGUSR2', commands.close);
  for await (const line of createInterface({ input: process.stdin })) {
    if (!line) break;
    const [command, number, ...rest] = line.split(' ');
    let reply;
    try {
      reply = `ok ${(await commands[command](number, rest.join(' '))) ?? ''}`;
    } catch (error) {
      if (!(error instanceof SnowflakeError || error instanceof RangeError)) throw error;
      reply = error instanceof RangeError
        ? `invalid ${error.message}` : `${error.name} [${error.sqlstate ?? ''}] ${inspect(error)}`;
    }
    process.stdout.write(`${reply.replaceAll('\n', ' ')}\n`);
  }
  process.stdin.destroy();
} else {
  const { copy, url, count } = workerData;
  await take(copy.next ? copy : await connect(url), count);
}
