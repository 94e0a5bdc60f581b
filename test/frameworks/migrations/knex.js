// Runs a file of SQL as a Knex migration. Usage: node knex.js FILE, with PGHOST and the like set.
import { readFileSync } from 'node:fs';
import { argv } from 'node:process';
import knex from 'knex';

const script = readFileSync(argv[2], 'utf8');
const migration = {
  /** @param {import('knex').Knex} db */
  up: (db) => db.raw(script),
  down: () => Promise.resolve(),
};
const migrationSource = {
  getMigrations: () => Promise.resolve(['snowflake']),
  getMigrationName: () => 'snowflake',
  getMigration: () => Promise.resolve(migration),
};
const db = knex({ client: 'pg', connection: {} });
try {
  await db.migrate.latest({ migrationSource });
} finally {
  await db.destroy();
}
