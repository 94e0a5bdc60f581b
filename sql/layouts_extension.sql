\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

-- The type, and the spellings that the portable edition does not read
SELECT snowflake_internal.layout_send('sonyflake');

-- One form, whatever was typed and whatever the settings
SET timezone = 'Asia/Tokyo';
SET datestyle = 'German';
SELECT DISTINCT typed::snowflake_layout
FROM unnest(ARRAY['instagram epoch=2020-01-01', E'Instagram,  EPOCH = 2020-01-01 00:00:00\n',
                  'epoch=2020-01-01T00:00:00Z', 'epoch=2020-01-01 08:00+08:00, default',
                  'epoch=1577836800000']) typed;

SELECT pg_temp.refusal(format('SELECT %L::snowflake_layout', v))
FROM unnest(ARRAY['epoch=now', 'epoch=2021-02-29',
                  'epoch=01/02/2020', 'epoch=1577836800', 'epoch=1577836800000000',
                  'epoch=20200101000000', 'epoch=202001010000', '1/41/10/12', 'datacenter=5',
                  'epoch="1 Jan 2020"']) v;

-- As drivers send it
PREPARE typed(text, varchar) AS
    SELECT snowflake_shard(856165981072306191, $1), snowflake_shard(856165981072306191, $2), $1 = $2 AS as_text;
EXECUTE typed('twitter', '41/10/12 epoch=1288834974657L');
