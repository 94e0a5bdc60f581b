// On the tables that prisma-migrate.js has made.
import { execFileSync } from 'node:child_process';
import { env } from 'node:process';
import { PrismaPg } from '@prisma/adapter-pg';
import { check, ids, storedIds } from './support.js';

// It needs no engine for this, and with these it goes to no network.
execFileSync('node_modules/.bin/prisma', ['generate', '--schema=schema.prisma'],
  { env: { ...env, PRISMA_SCHEMA_ENGINE_BINARY: '/bin/false', CHECKPOINT_DISABLE: '1' } });
const { PrismaClient } = await import('./generated/index.js');
const prisma = new PrismaClient({ adapter: new PrismaPg({ database: 'prisma' }) });

const album = await prisma.album.create({ data: {} });
const made = await prisma.photo.createManyAndReturn({ data: Array(20).fill({ albumId: album.id }) });
const exact = await storedIds('prisma', '"Photo"');
check('Prisma\'s client returns the exact IDs', ids(made) === exact && typeof album.id === 'bigint');
for (const relationLoadStrategy of ['query', 'join']) {
  const { photos } = await prisma.album.findUnique({ where: { id: album.id }, include: { photos: true }, relationLoadStrategy });
  check(`also those of a relation, by ${relationLoadStrategy}`, ids(photos) === exact);
}
await prisma.$disconnect();
