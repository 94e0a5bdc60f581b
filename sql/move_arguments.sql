\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude
CREATE SCHEMA moving;
SET search_path = moving, public;
SET client_min_messages = warning;

-- The filter agrees with snowflake_shard.
CREATE FUNCTION matches(filter text) RETURNS TABLE (found bigint, wrong bigint) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT count(*) FILTER (WHERE %s), count(*) FILTER (WHERE %1$s <> (snowflake_shard("The Id") IN (1, 4, 5, 6)))
         FROM (SELECT g * 7919 FROM generate_series(1::bigint, 20000) g) ids("The Id")', filter);
END $$;
SELECT snowflake_shard_filter('The Id', ' 4-6, 1 ');
SELECT * FROM matches(snowflake_shard_filter('The Id', '4-6,1'));
SELECT pg_temp.refusal(format('SELECT snowflake_shard_filter(''id'', %L)', list))
FROM unnest(ARRAY['', NULL, 'none', '7-4', 'seven', '8192']) list;

CREATE TABLE users (id bigint PRIMARY KEY, name text);
CREATE TABLE "Photos" (id bigint PRIMARY KEY, "User" integer REFERENCES users);
CREATE VIEW names AS TABLE users;
SELECT pg_temp.refusal(format('SELECT snowflake_seal(''1'', %L)', keys))
FROM unnest(ARRAY['{}', NULL, '{NULL}', '{users}', '{nobody.id}', '{users.key}', '{users.name}', '{names.id}',
                  '{users.id}', '{"\"Photos\".id", "\"Photos\".\"User\""}']) keys;

-- A seal returns what it ran. Seals add up, and can be taken back in parts.
\set keys 'ARRAY[''users.id'', ''moving."Photos"."User"'']'
SELECT regexp_replace(statement, '_\w{8}_(?=[a-z]+( |$))|''\d\d+''', '*', 'g') AS statement
FROM snowflake_seal('1', :keys) WHERE statement LIKE '%moving.users%';
CREATE VIEW seals AS SELECT status, detail FROM snowflake_check() WHERE name = 'seals';
SELECT count(*) FROM snowflake_seal('2-5', :keys);
SELECT count(*) FROM snowflake_seal('5-6', :keys, subscription => 'it''s');
TABLE seals;
SELECT count(*) FROM snowflake_unseal('2,6', :keys);
SELECT shard, left(pg_temp.refusal(format('INSERT INTO users VALUES (%s)', shard << 10)), 8) AS insert
FROM generate_series(0, 7) shard;
SELECT count(*) FROM snowflake_unseal('0-7', :keys);
SELECT count(*) FROM snowflake_unseal('0-7', :keys);
TABLE seals;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'users'::regclass AND NOT tgisinternal;

CREATE TABLE parts (id bigint) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF parts DEFAULT;
SELECT count(*) FROM snowflake_seal('1', '{parts.id, part.id}');
SELECT pg_temp.refusal($$SELECT snowflake_unseal('1', '{part.id}')$$);
SELECT count(*) FROM snowflake_unseal('1', '{parts.id}');

-- What would spoil a move. The server's version and wal_level are left out.
CREATE TABLE countries (id integer PRIMARY KEY);
CREATE DOMAIN user_id AS bigint;
CREATE TABLE follows (follower user_id, followed bigint REFERENCES users, country integer REFERENCES countries);
ALTER TABLE follows ADD PRIMARY KEY (followed);
INSERT INTO follows VALUES (1024, 2048);
CREATE FUNCTION faults(keys text[], whole_tables boolean = false) RETURNS TABLE (name text, status text, detail text)
BEGIN ATOMIC
    SELECT * FROM snowflake_check_move('1', keys, NULL, whole_tables)
    WHERE status <> 'ok' AND detail !~ 'wal_level|free replication|neither keys|the database'
      AND (whole_tables OR detail !~ 'domain|move whole');
END;
SELECT * FROM faults('{users.id}');
SELECT * FROM faults(:keys || '{follows.follower}');
ALTER TABLE follows DROP CONSTRAINT follows_pkey, SET UNLOGGED;
SELECT * FROM faults('{follows.followed}', true) WHERE name = 'replication';
DROP TABLE follows;
SELECT * FROM faults(:keys, true);

-- A star stands for every table with the column, but for those that are named.
CREATE SCHEMA "Other One";
CREATE TABLE "Other One".tags (id bigint, "User" bigint);
CREATE TABLE "Other One".marks ("User" bigint);
CREATE FUNCTION resolved(keys text[], stays text[]) RETURNS text[] RETURN snowflake_internal.key_labels(
    snowflake_internal.move_keys(keys, '{moving}', snowflake_internal.staying_tables(stays, '{moving}')));
SELECT resolved(ARRAY['*."User"'], NULL);
SELECT resolved(ARRAY[' "Other One" . * . "User" '], NULL);
SELECT resolved(ARRAY['*."User"', '"Other One".tags.id'], ARRAY['"Photos"']);
SELECT pg_temp.refusal(format('SELECT resolved(%L, %L)', keys, stays))
FROM (VALUES ('{*.nothing}', NULL), ('{*}', NULL), ('{*.*}', NULL), ('{moving.*.name}', NULL), ('{users.id}', '{users}'),
             ('{users.id}', '{nobody}'), ('{users.id}', '{NULL}')) arguments(keys, stays);
DROP SCHEMA "Other One" CASCADE;

-- A checksum goes by the columns' names, and not by the session's settings.
CREATE TABLE here (id bigint, at timestamptz[], doc json, n integer);
CREATE TABLE there (n integer, doc json, at timestamptz[], id bigint) PARTITION BY LIST (n);
CREATE TABLE there_1 PARTITION OF there FOR VALUES IN (1);
CREATE TABLE there_rest PARTITION OF there DEFAULT;
INSERT INTO here VALUES (1024, '{2026-01-01}', '{}', 1), (1025, NULL, '[]', 2), (2048, NULL, NULL, 3);
INSERT INTO there SELECT n, doc, at, id FROM here WHERE n < 3;
SELECT checksum FROM snowflake_checksum('1', '{here.id}') \gset
SET timezone = 'Asia/Tokyo';
SELECT table_name, row_count, checksum = :checksum AS is_same FROM snowflake_checksum('1', '{there.id}');
UPDATE there SET n = 3 - n;
SELECT table_name, row_count, checksum = :checksum AS is_same FROM snowflake_checksum('1', '{there.id}');
BEGIN;
GRANT USAGE ON SCHEMA moving TO pg_monitor;
SET ROLE pg_monitor;
SELECT pg_temp.refusal($$SELECT snowflake_checksum('1', '{here.id}')$$);
RESET ROLE;
GRANT SELECT ON here TO pg_monitor;
ALTER TABLE here ENABLE ROW LEVEL SECURITY;
SET ROLE pg_monitor;
SELECT pg_temp.refusal($$SELECT snowflake_checksum('1', '{here.id}')$$);
ROLLBACK;

DROP SCHEMA moving CASCADE;
