-- Counters for each shard.

CREATE FUNCTION snowflake_internal.shard_stats()
    RETURNS TABLE (shard integer, issued bigint, sequence_waits bigint, clock_rollbacks bigint,
        largest_rollback interval, leased_until timestamptz, lease_losses bigint, lead interval)
    AS 'MODULE_PATHNAME', 'snowflake_shard_stats' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;

CREATE VIEW @extschema@.snowflake_stats AS SELECT * FROM snowflake_internal.shard_stats();
COMMENT ON VIEW @extschema@.snowflake_stats
    IS 'counters for each shard that this server has used or leased';
GRANT SELECT ON @extschema@.snowflake_stats TO PUBLIC;

CREATE FUNCTION snowflake_internal.refusal_stats()
    RETURNS TABLE (sqlstate text, calls bigint, last_at timestamptz)
    AS 'MODULE_PATHNAME', 'snowflake_refusal_stats' LANGUAGE c VOLATILE STRICT PARALLEL SAFE ROWS 4;

CREATE VIEW @extschema@.snowflake_refusals AS SELECT * FROM snowflake_internal.refusal_stats();
COMMENT ON VIEW @extschema@.snowflake_refusals IS 'this server''s calls that got no ID, by SQLSTATE';
-- Since 1.2.
GRANT SELECT ON @extschema@.snowflake_refusals TO PUBLIC;

CREATE FUNCTION @extschema@.snowflake_stats_reset() RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_stats_reset()
    IS 'zero the counters of snowflake_stats and snowflake_refusals';
REVOKE ALL ON FUNCTION @extschema@.snowflake_stats_reset() FROM PUBLIC;
