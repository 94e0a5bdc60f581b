import { relations, sql } from 'drizzle-orm';
import { bigint, pgTable, text } from 'drizzle-orm/pg-core';
import { connect } from 'pg-snowflake';

const key = () => bigint('id', { mode: 'bigint' }).primaryKey().default(sql`snowflake.snowflake_id()`);

export const albums = pgTable('albums', { id: key(), title: text('title') });
export const photos = pgTable('photos', {
  id: key(),
  albumId: bigint('album_id', { mode: 'bigint' }).references(() => albums.id),
});

export const albumRelations = relations(albums, ({ many }) => ({ photos: many(photos) }));
export const photoRelations = relations(photos, ({ one }) => ({
  album: one(albums, { fields: [photos.albumId], references: [albums.id] }),
}));

export let ids;
export async function connectIds(url) {
  ids = await connect(url, { schema: 'snowflake' });
}

export const events = pgTable('events', {
  id: bigint('id', { mode: 'bigint' }).primaryKey()
    .$defaultFn(() => ids.nextSync()).default(sql`snowflake.snowflake_id()`),
});
