// Prisma's command line downloads its schema engine, so this calls the engine's build for
// WebAssembly, which npm has.
import { readFileSync } from 'node:fs';
import { PrismaPg } from '@prisma/adapter-pg';
import { bindMigrationAwareSqlAdapterFactory } from '@prisma/driver-adapter-utils';
import { SchemaEngine } from '@prisma/schema-engine-wasm';
import pg from 'pg';
import { check, createDatabase, failure, query } from './support.js';

const model = readFileSync('schema.prisma', 'utf8');
const withDefault = (text) => model.replaceAll('snowflake.snowflake_id()', text);
const filters = { externalTables: [], externalEnums: [] };
const files = (content) => ({ files: [{ path: 'schema.prisma', content }] });

// The adapter does not know the catalog's type "char", which the engine reads.
class Pool extends pg.Pool {
  async query(...request) {
    const { CHAR, TEXT } = pg.types.builtins;
    const result = await super.query(...request);
    for (const field of result.fields) if (field.dataTypeID === CHAR) field.dataTypeID = TEXT;
    return result;
  }
}

const adapter = (database) => new PrismaPg(new Pool({ database, allowExitOnIdle: true }));
const engineFor = (database) => SchemaEngine.new({ datamodels: [['schema.prisma', model]] }, () => {},
  bindMigrationAwareSqlAdapterFactory(adapter(database)));
const push = (engine, content) => engine.schemaPush({ force: false, schema: files(content), filters });

await createDatabase('prisma', 'with_snowflake');
const engine = await engineFor('prisma');
const settles = async (content) => await push(engine, content) && (await push(engine, content)).executedSteps === 0;
check('Prisma leaves an empty diff', await settles(model));
check('but never with a layout, which the server prints in full',
  !await settles(withDefault("snowflake.snowflake_id(layout => 'instagram')")));
const pulled = await engine.introspect({
  schema: files(model), baseDirectoryPath: '.', force: true, compositeTypeDepth: 0, namespaces: null,
});
const { content } = pulled.schema.files[0];
check('until the default is pulled from the database', content.includes('epoch=') && await settles(content));

await engine.reset({ filter: filters });
const [left] = await query('prisma',
  `SELECT to_regclass('"Album"') AS album, snowflake.snowflake_id(layout => 'instagram') AS id`);
check('a reset drops the tables, and keeps the extension and the layout', left.album === null && left.id > 0);

const { stdout: script } = await engine.diff({
  from: { tag: 'empty' }, to: { tag: 'schemaDatamodel', ...files(model) }, script: true, exitCode: null, filters,
});
const migrationsList = {
  baseDir: '.',
  lockfile: { path: 'migration_lock.toml', content: null },
  shadowDbInitScript: '',
  migrationDirectories: [{ path: '0_init', migrationFile: { path: 'migration.sql', content: { tag: 'ok', value: script } } }],
};
await engine.applyMigrations({ migrationsList, filters });

// This build has no shadow databases. With one, the other does as follows.
async function replay(database) {
  const shadow = await engineFor(database);
  await shadow.reset({ filter: filters });
  await shadow.applyMigrations({ migrationsList, filters });
  return (await push(shadow, model)).executedSteps;
}
await createDatabase('prisma_empty', 'template1');
check('an empty shadow database has no generator',
  /schema "snowflake" does not exist/.test(await failure(replay('prisma_empty'))));
await createDatabase('prisma_shadow', 'with_snowflake');
check('one from the template replays the migrations, each time',
  await replay('prisma_shadow') === 0 && await replay('prisma_shadow') === 0);

await createDatabase('prisma_public', 'extension_in_public');
await query('prisma_public', 'SELECT snowflake_id()');
await (await engineFor('prisma_public')).reset({ filter: filters });
check('in public, a reset drops the extension',
  (await query('prisma_public', "SELECT FROM pg_extension WHERE extname = 'snowflake'")).length === 0);
