// The Node client in programs that fake its timers or starve its loop: hosts.mjs CASE URL SILENT_URL.
// Each case prints one line, which test/t/clients/client_hosts.pl judges.
import { writeSync } from 'node:fs';
import process from 'node:process';
import { mock } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import FakeTimers from '@sinonjs/fake-timers';
import pg from 'pg';

const [name, url, silentUrl] = process.argv.slice(2);
const started = Date.now();
const fakes = {
  sinon: () => FakeTimers.install(),
  sinonWithTicks: () => FakeTimers.install({ toNotFake: ['nextTick'] }),
  node: () => mock.timers.enable(),
};
const [kind, when] = name.split('_');
if (when === 'first') fakes[kind]();
const { connect } = await import('pg-snowflake');
if (when === 'later') fakes[kind]();

const options = { timeoutMs: 60_000 };
const compute = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const errorOf = (promise) => promise.then(() => 'no error', (error) => `${error.name}: ${error.message}`);
const statement = 'CALL snowflake_reserve($1, NULL, $2)';

// Takes IDs until their time has moved on by more than two periods.
async function outliveSpan(ids, next, pause) {
  const timeOf = (id) => ids.decode(id).createdAt.getTime();
  const first = await next();
  for (let last = first; timeOf(last) < timeOf(first) + 2500;) {
    await pause();
    for (let n = 0; n < 1500; n++) if (last >= (last = await next())) return 'an inversion';
  }
  return Math.abs(timeOf(first) - started) < 600_000 ? 'present' : 'wrong time';
}

const cases = {
  async faked() {
    const ids = await connect(url, options);
    return `${await outliveSpan(ids, () => ids.next(), () => compute(50))} ${await errorOf(connect(silentUrl, { timeoutMs: 500 }))}`;
  },
  async seldomYields() {
    const ids = await connect(url, options);
    return outliveSpan(ids, () => ids.nextSync(), () => setImmediate(compute(400)));
  },
  async neverYields() {
    const ids = await connect(url, options);
    return outliveSpan(ids, () => ids.nextSync(), () => compute(400));
  },
  // The second request takes two turns of a loop whose turns take longer than the timeout.
  async slowTurns() {
    const layout = 'time=50 shard=4 sequence=2 tick=1ms epoch=1970-01-01T00:00:00.000Z lowest=sequence';
    let calls = 0;
    let ids;
    const isAborted = await new Promise((resolve) => {
      ids = connect(async (shard, endMs, signal) => {
        if (calls++ === 1) {
          for (let turn = 0; turn < 2; turn++) await setImmediate(compute(1100));
          resolve(signal.aborted);
        }
        return { shard: 1, start_ms: 0, end_ms: 300, now_ms: 0, layout };
      }, { timeoutMs: 1000 }).then(async (client) => {
        while (calls < 2) await setImmediate(compute(10));
        return client;
      });
    });
    (await ids).close();
    return isAborted ? 'given up' : 'waited for';
  },
  async stuckFunction() {
    const layout = 'time=50 shard=4 sequence=2 tick=1ms epoch=1970-01-01T00:00:00.000Z lowest=sequence';
    const signals = [];
    const ids = await connect((shard, endMs, signal) => (signals.push(signal) > 1
      ? new Promise(() => undefined) : { shard: 1, start_ms: 0, end_ms: 1, now_ms: 1, layout }), { timeoutMs: 300 });
    for (let n = 0; n < 3; n++) await errorOf(ids.next());
    return `${await errorOf(ids.next())} after ${signals.length} calls`.replace(/:.*\n.*\./, '');
  },
  async binary() {
    const ids = await connect({ connectionString: url, binary: true }, options);
    const pool = new pg.Pool({ connectionString: url, binary: true, allowExitOnIdle: true });
    const viaPool = connect(async (shard, endMs) => (await pool.query(statement, [shard, endMs])).rows[0], options);
    return `${await errorOf(viaPool)} ${await outliveSpan(ids, () => ids.next(), () => compute(50))}`;
  },
};

writeSync(1, `${(await cases[when ? 'faked' : name]()).replaceAll('\n', ' ')}\n`);
process.exit();
