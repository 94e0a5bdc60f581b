\set prelude `echo "${SOURCE_DIR:-.}"`/test/prelude.sql \i :prelude

SELECT d.*, snowflake_compose(created_at, shard, sequence, layout) = id AS composes,
       (snowflake_timestamp(id, layout), snowflake_shard(id, layout),
        snowflake_sequence(id, layout)) = d AS agrees
FROM (VALUES ('instagram'::snowflake_layout, 11637205501278089), ('twitter', 856165981072306191),
             ('discord', 175928847299117063), ('pgedge', 136169504773242881),
             ('time=29 shard=21 sequence=13 tick=1s epoch=2016-09-20T00:00:00+08:00',
              180363646902239241)) known(layout, id),
     snowflake_decode(id, layout) d;
SELECT d.* FROM unnest('{0, 8394753, 9223372036854775807, NULL}'::bigint[]) id, snowflake_decode(id, 'default') d;
SELECT snowflake_compose('2025-01-01 00:00:00.001999', 6, 1);
SELECT pg_temp.refusal('SELECT snowflake_' || v)
FROM unnest(ARRAY['decode(-1, ''default'')', 'timestamp(-1, ''default'')', 'shard(-1)', 'sequence(-1)',
                  'decode(9007199254740992, ''javascript'')',
                  'decode(9223372036854775807, ''time=64 shard=0 sequence=0 tick=1s'')',
                  'compose(''2024-12-31 23:59:59.9999'', 0, 0)', 'compose(''infinity'', 0, 0)',
                  'compose(''2026-01-01'', 8192, 0)', 'compose(''2026-01-01'', 0, -1)']) v;

-- Bounds round up and clamp
SELECT t, snowflake_first_id(t), snowflake_first_id(t, 'javascript') AS javascript
FROM unnest('{-infinity, 1999-01-01, 2025-01-01, 2025-01-01 00:00:00.000001, 2100-01-01,
              infinity}'::timestamptz[]) t;
WITH layouts AS (SELECT layout, snowflake_first_id('infinity', layout) AS last FROM snowflake_layouts),
     ids AS (SELECT layout, id FROM layouts, unnest(ARRAY[0, 1, last / 3, last - 1, last]) id),
     times AS (
         SELECT layout, snowflake_timestamp(id, layout) + nudge AS t
         FROM ids, unnest('{-1 us, 0, 1 us}'::interval[]) nudge
         UNION SELECT layout, t FROM layouts, unnest('{-infinity, infinity}'::timestamptz[]) t)
SELECT count(*) > 5000 AS many,
       bool_and(snowflake_between(id, s.t, u.t, layout)
                = (s.t <= snowflake_timestamp(id, layout) AND snowflake_timestamp(id, layout) < u.t))
           AS exact
FROM ids JOIN times s USING (layout) JOIN times u USING (layout);
SELECT num_nulls(snowflake_between(NULL, 'infinity', now()), snowflake_between(0, NULL, '2020-01-01'),
                 snowflake_between(0, now(), NULL), snowflake_between(0, now(), now(), NULL));

-- With a layout the functions serve in partition bounds, generated columns and indexes
CREATE TABLE events (
    id bigint PRIMARY KEY,
    created_at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, 'default')) STORED
) PARTITION BY RANGE (id);
CREATE INDEX ON events (snowflake_shard(id, 'default'));
CREATE TABLE january PARTITION OF events FOR VALUES FROM (snowflake_first_id('2025-01-01', 'default'))
    TO (snowflake_first_id('2025-02-01', 'default'));
CREATE TABLE february PARTITION OF events FOR VALUES FROM (snowflake_first_id('2025-02-01', 'default'))
    TO (snowflake_first_id('2025-03-01', 'default'));
CREATE TABLE later PARTITION OF events FOR VALUES FROM (snowflake_first_id('2025-03-01', 'default'))
    TO (MAXVALUE);
INSERT INTO events SELECT snowflake_compose(t, 1, 0)
FROM generate_series(timestamptz '2025-01-01', '2025-03-31', '5 min') t;
ANALYZE events;

-- A time range prunes partitions and uses the key's index
SELECT pg_temp.scans($$SELECT * FROM events WHERE snowflake_between(id, '2025-02-01', '2025-03-01')$$)
       LIKE 'february%' AS only_february;
SELECT pg_temp.scans($$SELECT * FROM events
                       WHERE snowflake_between(id, '2025-01-05', '2025-01-06', 'default')$$);
SELECT pg_temp.scans($$SELECT * FROM events WHERE snowflake_between(id, now() - interval '1 day', now())$$);
SET plan_cache_mode = force_generic_plan;
PREPARE range(timestamptz, timestamptz) AS
    SELECT count(created_at) FROM events WHERE snowflake_between(id, $1, $2);
SELECT pg_temp.scans($$EXECUTE range('2025-02-05', '2025-02-06')$$);
EXECUTE range('2025-02-05', '2025-02-06');
DROP TABLE events;
