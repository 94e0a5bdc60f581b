-- What holds state, and so is made by the first install alone.

-- A parsed layout, with all that follows from it, so that the planner has only fields to pick.
CREATE TYPE snowflake_portable.layout AS (
    printed text, spellings text[], epoch_ms bigint, tick_ms bigint, low_bits integer,
    shard_shift integer, sequence_shift integer, last_shard bigint, last_sequence bigint,
    last_tick bigint, last_id bigint, starts_at timestamptz, last_tick_at timestamptz,
    ends_at timestamptz);

-- The latest ID's tick << 21 | its counter. A counter from 1 << 20 fits no layout.
CREATE SEQUENCE snowflake_portable.word MINVALUE 0 START 1048576 CACHE 1;
-- The tick that every ID is below << 21, or 0 before the first ID. In this and the next, the shift
-- absorbs what a script adds to every sequence.
CREATE SEQUENCE snowflake_portable.horizon MINVALUE 0;
-- A hash of the database in which the shard was set << 21.
CREATE SEQUENCE snowflake_portable.shard_origin MINVALUE 0;
-- It is only ever locked. A table would be published, truncated and vacuumed.
CREATE VIEW snowflake_portable.gate AS SELECT;

-- The records: functions that give a constant. They are in a schema-only dump, and cost a call
-- nothing. They are STABLE because a plan is renewed for a function that it inlined, but not for
-- one that it evaluated.
CREATE FUNCTION snowflake_portable.recorded_layout() RETURNS snowflake_portable.layout
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::snowflake_portable.layout;
CREATE FUNCTION snowflake_portable.recorded_shard() RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::bigint;
CREATE FUNCTION snowflake_portable.recorded_old_keys() RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::bigint;
CREATE FUNCTION snowflake_portable.recorded_pool() RETURNS int4multirange
    LANGUAGE sql STABLE PARALLEL SAFE RETURN '{}'::int4multirange;
