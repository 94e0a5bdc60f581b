// The recipes of docs/frameworks.md for Node.
await import('./typeorm.js');
await import('./kysely.js');
await import('./prisma-migrate.js');
await import('./prisma-client.js');
