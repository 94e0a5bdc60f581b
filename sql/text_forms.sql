\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

SELECT id, snowflake_to_base32(id) AS base32, snowflake_to_base62(id) AS base62,
       snowflake_to_uuid(id) AS uuid
FROM unnest('{0, 1234567890, 432511671823499267, 9223372036854775807}'::bigint[]) id;
SELECT snowflake_from_base32(E' oc04-q2br-40003\n'), snowflake_from_base62(' 1LY7VK '),
       snowflake_from_uuid(snowflake_to_uuid(856165981072306191, 'twitter'), 'twitter');

SELECT setseed(0.5);
WITH ids AS (SELECT (2 ^ (random() * 62.9))::bigint AS id FROM generate_series(1, 2000))
SELECT bool_and(id = snowflake_from_base32(snowflake_to_base32(id))
                AND id = snowflake_from_base62(snowflake_to_base62(id))
                AND id = snowflake_from_uuid(snowflake_to_uuid(id))) AS lossless,
       array_agg(id ORDER BY id) = ALL (VALUES
           (array_agg(id ORDER BY snowflake_to_base32(id))),
           (array_agg(id ORDER BY snowflake_to_base62(id) COLLATE "C")),
           (array_agg(id ORDER BY snowflake_to_uuid(id)))) AS ordered
FROM ids;

SELECT pg_temp.refusal('SELECT snowflake_' || v)
FROM unnest(ARRAY['to_base32(-1)', 'to_base62(-1)', 'to_uuid(-1)', 'to_uuid(0, ''epoch=1969-01-01'')',
                  'from_base32(''8000000000000'')', 'from_base32(''0U'')', 'from_base32('' '')',
                  'from_base62(''zzzzzzzzzzz'')', 'from_base62(''a_b'')',
                  'from_base62(repeat(''0'', 2000))',
                  'from_uuid(''01941f29-7c00-4000-8000-000000000000'')',
                  'from_uuid(''01941f29-7c00-7abc-8000-000000000000'')',
                  'from_uuid(''01941f29-7c01-7000-8000-000000000000'', ''longlife'')']) v;
