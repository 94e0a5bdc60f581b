import pg from 'pg';

export const check = (name, passed) => console.log(`${passed ? '' : 'not '}ok ${name}`);

// The message of the error that it ends in, or ''.
export const failure = (promise) => promise.then(() => '', (error) => error.message);

export async function query(database, statement) {
  const client = new pg.Client({ database });
  await client.connect();
  return client.query(statement).then(({ rows }) => rows).finally(() => client.end());
}

export const createDatabase = (name, template) => query('app', `CREATE DATABASE ${name} TEMPLATE ${template}`);

export const ids = (rows) => rows.map(({ id }) => BigInt(id)).sort((a, b) => Number(a - b)).join();

export const storedIds = async (database, table) => ids(await query(database, `SELECT id::text FROM ${table}`));
