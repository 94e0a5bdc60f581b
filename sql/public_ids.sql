\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

\set key '''\\x2b7e151628aed2a6abf7158809cf4f3cef4359d8d580aa4f7f036d6f04fc6a94''::bytea'

-- Links that people have saved depend on these. test/t/ids/public_ids.pl has another FF1 agree.
SELECT bytes, id, tweak, hidden, snowflake_decrypt(hidden, key, tweak) = id AS comes_back
FROM unnest('{16, 24, 32}'::integer[]) bytes, substr(:key, 1, bytes) key,
     (VALUES (0, ''::bytea), (432511671823499267, 'posts'), (9223372036854775807, '')) v(id, tweak),
     snowflake_encrypt(id, key, tweak) hidden
ORDER BY 1, 2;
SELECT snowflake_encrypt(1, :key) = snowflake_encrypt(1, :key, '') AS no_tweak_is_empty,
       snowflake_encrypt(1, :key) <> snowflake_encrypt(1, set_byte(:key, 31, 0)) AS whole_key_counts,
       snowflake_encrypt(1, NULL) IS NULL AS null_out;

SELECT pg_temp.refusal(format('SELECT snowflake_%s', call))
FROM unnest(ARRAY[$$encrypt(1, '')$$, $$encrypt(1, 'a secret')$$, $$decrypt(1, repeat('ab', 32)::bytea)$$,
                  $$encrypt(-1, 'sixteen bytes...')$$, $$decrypt(-1, 'sixteen bytes...')$$,
                  $$encrypt(1, 'sixteen bytes...', repeat('t', 1025)::bytea)$$]) call;

CREATE TABLE posts (id bigint PRIMARY KEY);
INSERT INTO posts SELECT snowflake_nextval_batch(5000, 1);
ANALYZE posts;
SET plan_cache_mode = force_generic_plan;
PREPARE look_up(bigint, bytea) AS SELECT * FROM posts WHERE id = snowflake_decrypt($1, $2);
SELECT pg_temp.scans($$EXECUTE look_up(5, 'sixteen bytes...')$$);
DROP TABLE posts;

-- Stored keys.
SELECT pg_temp.refusal($$SELECT snowflake_encrypt_with(1, 'links')$$);
SELECT snowflake_create_key('given', :key), snowflake_create_key('links'), snowflake_create_key('other') \gset
SELECT snowflake_encrypt_with(5, 'given', 'posts') = snowflake_encrypt(5, :key, 'posts') AS is_the_same,
       snowflake_decrypt_with(snowflake_encrypt_with(5, 'links'), 'links') AS comes_back;
SELECT count(DISTINCT snowflake_encrypt_with(5, name)) FROM snowflake_keys.keys, generate_series(1, 2);
SELECT pg_temp.refusal(format('SELECT snowflake_%s', call))
FROM unnest(ARRAY[$$create_key('links')$$, $$create_key('lost', NULL)$$, $$create_key('short', 'a secret')$$,
                  $$encrypt_with(1, 'Links')$$, $$encrypt_with(1, repeat('n', 64))$$,
                  $$decrypt_with(1, '\x2b7e151628aed2a6abf7158809cf4f3c')$$]) call;
INSERT INTO snowflake_keys.keys VALUES ('links', :key);
SELECT pg_temp.refusal($$SELECT snowflake_encrypt_with(1, 'links')$$);
ALTER TABLE snowflake_keys.keys OWNER TO pg_monitor;
SELECT pg_temp.refusal($$SELECT snowflake_encrypt_with(1, 'other')$$);
DROP SCHEMA snowflake_keys CASCADE;
