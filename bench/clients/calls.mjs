// Times the Node client. bench/parts/clients.py explains the arguments and the output.
import console from 'node:console';
import { performance } from 'node:perf_hooks';
import process from 'node:process';
import { setTimeout } from 'node:timers/promises';
import { Snowflake } from '@sapphire/snowflake';
import { connect } from 'pg-snowflake';
import { v7 } from 'uuid';

const [mode, url, countText] = process.argv.slice(2);
const count = Number(countText);
const results = []; // so that no call is optimized away

function seconds(times, call) {
  const start = performance.now();
  for (let n = 0; n < times; n++) results[0] = call();
  return (performance.now() - start) / 1000 / times;
}

const start = performance.now();
const ids = await connect(url);
ids.nextSync();
console.log('first', (performance.now() - start) / 1000);
if (mode === 'calls') {
  const sapphire = new Snowflake(1735689600000n);
  const calls = { ours: () => ids.nextSync(), sapphire: () => sapphire.generate(), uuid: () => v7() };
  for (let round = 0; round < 400; round++) {
    for (const [name, call] of Object.entries(calls)) console.log(name, seconds(count, call));
    await setTimeout(1);
  }
} else {
  for (let n = 0; n < count; n++) {
    console.log('call', seconds(1, () => ids.nextSync()));
    await setTimeout(1);
  }
}
