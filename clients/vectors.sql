-- Makes vectors.json: psql -XAtq -f clients/vectors.sql >clients/vectors.json
-- Times are Unix milliseconds. IDs are strings, since a JSON number would round them.
CREATE FUNCTION pg_temp.ms(timestamptz) RETURNS bigint RETURN extract(epoch FROM $1) * 1000;
CREATE FUNCTION pg_temp.at(ms bigint) RETURNS timestamptz
    RETURN (timestamp 'epoch' + format('%s days %s ms', ms / 86400000, ms % 86400000)::interval) AT TIME ZONE 'UTC';

WITH named(name, layout) AS (
    SELECT name, layout FROM snowflake_layouts
    UNION ALL VALUES ('odd tick', 'time=40 shard=3 sequence=2 tick=7ms epoch=1969-07-20T20:17:40.123Z'::snowflake_layout),
                     ('no sequence', 'time=46 shard=17 sequence=0 epoch=0001-01-01'),
                     ('no low bits', 'time=44 shard=0 sequence=0 tick=999ms lowest=shard epoch=2000-02-29'),
                     ('widest shard', 'time=31 shard=31 sequence=2 tick=1s lowest=shard epoch=2024-01-01')
), grids AS (
    SELECT *, pg_temp.ms(snowflake_timestamp(0, layout)) AS epoch_ms, pg_temp.ms(ends_at) AS end_ms,
           pg_temp.ms(snowflake_timestamp(snowflake_first_id(snowflake_timestamp(0, layout) + '1 ms', layout), layout))
           - pg_temp.ms(snowflake_timestamp(0, layout)) AS tick_ms,
           1::bigint << substring(layout::text FROM 'sequence=(\d+)')::integer AS sequences
    FROM named, snowflake_layout_info(layout)
), limits AS (
    SELECT *, snowflake_compose(pg_temp.at(end_ms - 1), shards - 1, sequences - 1, layout) AS last_id FROM grids
)
SELECT jsonb_pretty(jsonb_agg(jsonb_build_object(
    'name', name, 'layout', layout::text, 'epoch_ms', epoch_ms, 'tick_ms', tick_ms, 'end_ms', end_ms,
    'ids', (SELECT jsonb_agg(jsonb_build_object('id', id::text, 'time_ms', pg_temp.ms(created_at), 'shard', shard,
                                                'sequence', sequence) ORDER BY id)
            FROM unnest(ARRAY[0, last_id / 7919, last_id / 11 * 7, last_id]) id, snowflake_decode(id, layout)),
    'not_ids', to_jsonb(array_remove(ARRAY['-1', (nullif(last_id, 9223372036854775807) + 1)::text], NULL)),
    -- Two ticks on the last shard but one: the lowest and the highest ID that its holder may make.
    'span', (SELECT jsonb_build_object(
                 'shard', shard, 'start_ms', start_ms, 'end_ms', start_ms + 2 * tick_ms,
                 'first_id', snowflake_compose(pg_temp.at(start_ms), shard, 0, layout)::text,
                 'last_id', snowflake_compose(pg_temp.at(start_ms + 2 * tick_ms - 1), shard, sequences - 1, layout)::text)
             FROM (VALUES (greatest(shards - 2, 0), 1893456000000 - (1893456000000 - epoch_ms) % tick_ms)) s(shard, start_ms))
) ORDER BY name COLLATE "C"))
FROM limits;
