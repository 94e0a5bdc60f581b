\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

TABLE snowflake_layouts;
SELECT * FROM snowflake_layout_info('time=32 shard=7 sequence=24 tick=1s epoch=1970-01-02');
SELECT snowflake_current_layout() = 'default' AS eq, snowflake_current_layout() <> 'longlife' AS ne;

-- One layout, whatever was typed and whatever the settings
SET timezone = 'Asia/Tokyo';
SET datestyle = 'German';
SELECT DISTINCT typed::snowflake_layout
       = 'time=41 shard=13 sequence=10 tick=1ms epoch=2020-01-01T00:00:00.000Z lowest=sequence' AS same
FROM unnest(ARRAY['instagram epoch=2020-01-01', E'"Instagram",  EPOCH = 2020-01-01T00:00:00\n',
                  'epoch=2020-01-01T00:00:00Z', 'epoch=1577836800000, default']) typed;
SELECT pg_temp.refusal(format('SELECT snowflake_layout_info(%L)', v))
FROM unnest(ARRAY['', 'twiter', 'twitter discord', 'worker_id=10', 'shard=1 shard=1', 'tick=', 'shard=32',
                  'shard=14', 'tick=2s', 'lowest=time', repeat(' ', 1020) || 'twitter']) v;
SELECT DISTINCT left(pg_temp.refusal(format('SELECT snowflake_layout_info(%L)', 'epoch=' || v)), 5)
FROM unnest('{now, 2021-02-29, 01/02/2020, 1577836800, 1577836800000000, 202001010000}'::text[]) v;

-- As drivers send it
PREPARE typed(text, varchar) AS
    SELECT snowflake_shard(856165981072306191, $1), snowflake_shard(856165981072306191, $2), $1 = $2 AS as_text;
EXECUTE typed('twitter', 'shard=10 sequence=12 epoch=1288834974657');

SET timezone = 'UTC';
SET datestyle = 'ISO';
SELECT pg_temp.refusal(format('SELECT snowflake_set_layout(%L)', v)), snowflake_timestamp(0, v)
FROM unnest('{epoch=2999-01-01, time=20}'::snowflake_layout[]) v;
SELECT snowflake_nextval(0) > 0 AS made;
SELECT pg_temp.refusal(format('SELECT snowflake_set_layout(%L)', v))
FROM unnest('{twitter, default}'::text[]) v;
