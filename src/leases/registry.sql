-- The lease registry. It makes its tables when it is first asked. Times are Unix ms.

-- Gives back the holder's shards that it no longer wants, renews the others, and grants what it
-- can of the rest. Returns every wanted shard, with held_by set where it is refused.
CREATE FUNCTION @extschema@.snowflake_lease(holder_id uuid, holder_name text, request bigint,
        wanted int4multirange, pick_one boolean, lease_period_ms bigint, clock_ms bigint,
        issued_below_ms bigint)
    RETURNS TABLE (first_shard integer, last_shard integer, span_start_ms bigint,
        span_end_ms bigint, fence bigint, offset_ms bigint, silent_ms bigint, held_by text)
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_lease(uuid, text, bigint, int4multirange, boolean,
        bigint, bigint, bigint)
    IS 'on a registry: lease shards to a server''s background worker';

CREATE FUNCTION @extschema@.snowflake_revoke_lease(shard bigint, forget_future boolean DEFAULT false)
    RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_revoke_lease(bigint, boolean)
    IS 'take a shard from its holder, and return where the next span starts';

CREATE FUNCTION snowflake_internal.registry_leases()
    RETURNS TABLE (shard integer, holder text, holder_id uuid, start_ms bigint, end_ms bigint,
        heard_ms bigint, clock_offset_ms bigint)
    AS 'MODULE_PATHNAME', 'snowflake_registry_leases' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;

CREATE VIEW @extschema@.snowflake_leases AS
    SELECT shard, holder, holder_id,
           to_timestamp(start_ms / 1000.0) AS span_start,
           to_timestamp(end_ms / 1000.0) AS span_end,
           to_timestamp(heard_ms / 1000.0) AS renewed_at,
           clock_offset_ms * interval '1 ms' AS clock_offset
    FROM snowflake_internal.registry_leases();
COMMENT ON VIEW @extschema@.snowflake_leases
    IS 'on a registry, or a server that leases from etcd: who holds which shard';

-- Every dump of 1.0 copies into two tables of these names, with rows if it was a registry.

CREATE FUNCTION snowflake_internal.registry_import() RETURNS trigger
    AS 'MODULE_PATHNAME', 'snowflake_registry_import' LANGUAGE c VOLATILE PARALLEL UNSAFE;

CREATE VIEW @extschema@.snowflake_lease_holders AS
    SELECT NULL::uuid AS id, NULL::text AS name, NULL::bigint AS last_request,
           NULL::bigint AS end_ms, NULL::bigint AS heard_ms, NULL::bigint AS clock_offset_ms
    WHERE false;
COMMENT ON VIEW @extschema@.snowflake_lease_holders IS 'internal: takes the rows of a 1.0 dump';
-- Since 1.1.
CREATE TRIGGER import INSTEAD OF INSERT ON @extschema@.snowflake_lease_holders
    FOR EACH ROW EXECUTE FUNCTION snowflake_internal.registry_import();

CREATE VIEW @extschema@.snowflake_lease_shards AS
    SELECT NULL::integer AS shard, NULL::uuid AS holder, NULL::bigint AS start_ms WHERE false;
COMMENT ON VIEW @extschema@.snowflake_lease_shards IS 'internal: takes the rows of a 1.0 dump';
-- Since 1.1.
CREATE TRIGGER import INSTEAD OF INSERT ON @extschema@.snowflake_lease_shards
    FOR EACH ROW EXECUTE FUNCTION snowflake_internal.registry_import();

REVOKE ALL ON FUNCTION
    @extschema@.snowflake_lease(uuid, text, bigint, int4multirange, boolean, bigint, bigint, bigint)
    FROM PUBLIC;
GRANT SELECT ON @extschema@.snowflake_leases TO PUBLIC;

-- Since 1.1.
REVOKE ALL ON FUNCTION @extschema@.snowflake_revoke_lease(bigint, boolean),
    snowflake_internal.registry_import() FROM PUBLIC;
GRANT SELECT ON @extschema@.snowflake_lease_holders, @extschema@.snowflake_lease_shards TO PUBLIC;
GRANT INSERT ON @extschema@.snowflake_lease_holders, @extschema@.snowflake_lease_shards
    TO pg_database_owner;
