// The portable edition in PGlite, which is PostgreSQL in WebAssembly. The argument is the file.
import { readFileSync } from 'node:fs';
import { argv } from 'node:process';
import { PGlite } from '@electric-sql/pglite';

const check = (name, passed) => console.log(`${passed ? 'ok' : 'not ok'} ${name}`);
const row = async (db, sql) => (await db.query(sql)).rows[0];
const script = readFileSync(argv[2], 'utf8');

const db = await PGlite.create();
console.log((await row(db, 'SELECT version()')).version);
await db.exec(script);
await db.exec(`SELECT snowflake_set_layout('javascript'); SELECT snowflake_set_shard(5);
  CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id(), n integer);
  INSERT INTO photos (n) SELECT generate_series(1, 20000)`);
const made = await row(db, `SELECT count(*), max(id), bool_and(id > previous) AS ascending,
    bool_and(snowflake_shard(id) = 5 AND snowflake_between(id, now() - interval '1 hour', now() + '1 s')) AS readable
  FROM (SELECT id, lag(id) OVER (ORDER BY n) AS previous FROM photos) p`);
check('a bulk insert gets ascending IDs, past the end of many ticks', made.count === 20000 && made.ascending);
check('they read back', made.readable);
check('the check is content', (await row(db, "SELECT bool_and(status = 'ok') AS ok FROM snowflake_check()")).ok);

const copy = await PGlite.create({ loadDataDir: await db.dumpDataDir('none') });
await copy.query(script);
const next = await row(copy, 'INSERT INTO photos DEFAULT VALUES RETURNING id');
check('a saved database takes the file as one prepared statement, and goes on', next.id > made.max);
await Promise.all([db.close(), copy.close()]);
