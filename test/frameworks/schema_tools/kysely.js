import { Kysely, PostgresDialect, sql } from 'kysely';
import { jsonArrayFrom } from 'kysely/helpers/postgres';
import pg from 'pg';
import { check, createDatabase, ids, storedIds } from './support.js';

await createDatabase('kysely', 'with_snowflake');
const db = new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool({ database: 'kysely' }) }) });
await db.schema.createTable('photos')
  .addColumn('id', 'bigint', (column) => column.primaryKey().defaultTo(sql`snowflake.snowflake_id()`))
  .addColumn('caption', 'text').execute();

const made = await db.insertInto('photos').values(Array(20).fill({ caption: 'x' })).returning('id').execute();
const exact = await storedIds('kysely', 'photos');
check('Kysely returns the exact IDs', ids(made) === exact);

const nested = async (photos) => ids((await db.selectNoFrom(photos.as('photos')).executeTakeFirst()).photos);
check('jsonArrayFrom rounds them', await nested(jsonArrayFrom(db.selectFrom('photos').select('id'))) !== exact);
check('unless it asks for text',
  await nested(jsonArrayFrom(db.selectFrom('photos').select((eb) => eb.cast('id', 'text').as('id')))) === exact);
await db.destroy();
