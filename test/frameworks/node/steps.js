// A team's round with node-postgres and Drizzle, as docs/frameworks.md advises.
import { spawnSync } from 'node:child_process';
import { eq, sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import { bigint, pgTable } from 'drizzle-orm/pg-core';
import pg from 'pg';
import * as schema from './schema.js';

const { albums, events, photos } = schema;
const check = (name, passed) => console.log(`${passed ? '' : 'not '}ok ${name}`);

async function connect(database) {
  const client = new pg.Client({ database });
  await client.connect();
  return client;
}

function push(database, ...options) {
  const { stdout, stderr } = spawnSync('node_modules/.bin/drizzle-kit',
    ['push', '--verbose', '--dialect=postgresql', '--schema=schema.js', `--url=postgresql:///${database}`, ...options],
    { encoding: 'utf8' });
  console.log(stdout, stderr);
  return stdout + stderr;
}

check('the schema is created', push('app').includes('Changes applied'));
check('and leaves an empty diff', push('app').includes('No changes detected'));

const client = await connect('app');
const db = drizzle(client, { schema });
const stored = async (table) =>
  (await client.query(`SELECT id::text FROM ${table} ORDER BY ${table}.id`)).rows.map(({ id }) => id).join();

const [album] = await db.insert(albums).values({ title: 'first' }).returning();
const made = await db.insert(photos).values(Array(20).fill({ albumId: album.id })).returning();
const exact = await stored('photos');
const ids = (rows) => rows.map(({ id }) => BigInt(id)).sort((a, b) => Number(a - b)).join();
check('an insert returns the exact IDs', ids(made) === exact && album.id > 2n ** 53n);
check('node-postgres gives them as strings', ids((await client.query('SELECT id FROM photos')).rows) === exact);

const asNumbers = pgTable('photos', { id: bigint('id', { mode: 'number' }) });
check("mode: 'number' rounds them", ids(await db.select().from(asNumbers)) !== exact);
check('so does a relational query', ids((await db.query.albums.findFirst({ with: { photos: true } })).photos) !== exact);
const nested = await db.query.albums.findFirst({
  with: { photos: { columns: { id: false }, extras: (photo) => ({ id: sql`${photo.id}::text`.as('id') }) } },
});
check('unless it asks for text', ids(nested.photos) === exact);
const joined = await db.select().from(albums).innerJoin(photos, eq(photos.albumId, albums.id));
check('a join is exact', ids(joined.map((row) => row.photos)) === exact);

await schema.connectIds('postgresql:///app');
const keyed = await db.insert(events).values([{}, {}, { id: await schema.ids.next() }]).returning();
await client.query('INSERT INTO events DEFAULT VALUES');
const shards = (await db.select().from(events)).map(({ id }) => schema.ids.decode(id).shard).sort();
check('the application makes the keys, and the default serves others',
  keyed.length === 3 && shards.join() === '1000,1000,1000,5');

await client.query('CREATE DATABASE app_test TEMPLATE with_snowflake');
check('a test database comes from the template', push('app_test').includes('Changes applied'));
const testClient = await connect('app_test');
const testDb = drizzle(testClient, { schema });
await testDb.insert(albums).values(album);
await testDb.insert(photos).values(made);
const [newest] = await testDb.insert(photos).values({}).returning();
check('fixtures load, and IDs go on after them', ids(await testDb.select().from(photos)) === `${exact},${newest.id}`);

await client.query('CREATE DATABASE in_public TEMPLATE extension_in_public');
check('with the extension in public, the tool wants to drop its objects',
  /DROP (SEQUENCE|VIEW) "public"."snowflake_/.test(push('in_public')));
await Promise.all([client.end(), testClient.end()]);
