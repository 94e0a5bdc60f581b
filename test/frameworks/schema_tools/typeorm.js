import { DataSource, EntitySchema } from 'typeorm';
import { check, createDatabase, failure, ids, query, storedIds } from './support.js';

function open(database, generator, options = {}) {
  const photo = new EntitySchema({
    name: 'photo',
    columns: {
      id: { type: 'bigint', primary: true, default: () => generator },
      caption: { type: 'text', nullable: true },
    },
  });
  return new DataSource({ type: 'postgres', database, entities: [photo], ...options }).initialize();
}

const save = (source) => source.getRepository('photo').save(Array.from({ length: 20 }, () => ({ caption: 'x' })));

await createDatabase('typeorm', 'with_snowflake');
const source = await open('typeorm', 'snowflake.snowflake_id()');
await source.synchronize();
check('TypeORM leaves an empty diff', (await source.driver.createSchemaBuilder().log()).upQueries.length === 0);
const made = await save(source);
check('save() returns the exact IDs', ids(made) === await storedIds('typeorm', 'photo'));
await source.synchronize(true);
const again = await save(source);
check('synchronize(true) empties the tables, and IDs go on',
  ids(again) === await storedIds('typeorm', 'photo') && BigInt(again[0].id) > BigInt(made.at(-1).id));
await source.destroy();

await createDatabase('typeorm_public', 'extension_in_public');
const beside = await open('typeorm_public', 'snowflake_id()');
check('beside the extension it tries to drop its views', /view snowflake_/.test(await failure(beside.synchronize(true))));
await beside.destroy();

await query('typeorm_public', 'CREATE SCHEMA app');
const apart = await open('typeorm_public', 'snowflake_id()', { schema: 'app' });
await apart.synchronize(true);
check('but not in a schema of its own', ids(await save(apart)) === await storedIds('typeorm_public', 'app.photo'));
await apart.destroy();
