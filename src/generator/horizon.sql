-- The horizon that IDs stay below, and the fingerprint of the layout that they were made in.
-- src/generator/catalog/stored.h says how the values are written.

-- Only two are dumped. A restore sets them to whatever the dump holds, and the other two keep that
-- from changing a database that is in use. Any role may dump a database, and its owner may restore
-- it.
-- Since 1.2.
CREATE SEQUENCE snowflake_internal.horizon MINVALUE 0;
CREATE SEQUENCE snowflake_internal.dumped_horizon MINVALUE 0;
CREATE SEQUENCE snowflake_internal.layout_in_use MINVALUE 0;
CREATE SEQUENCE snowflake_internal.dumped_layout MINVALUE 0;
GRANT SELECT ON ALL SEQUENCES IN SCHEMA snowflake_internal TO PUBLIC;
GRANT UPDATE ON snowflake_internal.dumped_horizon, snowflake_internal.dumped_layout
    TO pg_database_owner;

-- Dumps of 1.0 and 1.1 set two of these, and may grant rights on all four.
CREATE SEQUENCE @extschema@.snowflake_horizon MINVALUE 0;
CREATE SEQUENCE @extschema@.snowflake_dumped_horizon MINVALUE 0 MAXVALUE 9000000000000;
CREATE SEQUENCE @extschema@.snowflake_layout_in_use MINVALUE 0;
GRANT SELECT ON @extschema@.snowflake_horizon, @extschema@.snowflake_dumped_horizon,
    @extschema@.snowflake_layout_in_use TO PUBLIC;
GRANT UPDATE ON @extschema@.snowflake_dumped_horizon TO pg_database_owner;
-- Since 1.1.
CREATE SEQUENCE @extschema@.snowflake_dumped_layout MINVALUE 0;
GRANT SELECT ON @extschema@.snowflake_dumped_layout TO PUBLIC;
GRANT UPDATE ON @extschema@.snowflake_dumped_layout TO pg_database_owner;

COMMENT ON SEQUENCE @extschema@.snowflake_horizon
    IS 'shows a Unix time in ms that every ID made here is below; setting it has no effect';
COMMENT ON SEQUENCE @extschema@.snowflake_dumped_horizon IS 'internal: takes an older dump''s horizon';
COMMENT ON SEQUENCE @extschema@.snowflake_dumped_layout IS 'internal: takes an older dump''s layout';
COMMENT ON SEQUENCE @extschema@.snowflake_layout_in_use IS 'internal: takes an older dump''s grants';

SELECT pg_extension_config_dump('@extschema@.snowflake_dumped_horizon'::regclass, ''::text);
SELECT pg_extension_config_dump('@extschema@.snowflake_dumped_layout'::regclass, ''::text);
SELECT pg_extension_config_dump('snowflake_internal.dumped_horizon'::regclass, ''::text);
SELECT pg_extension_config_dump('snowflake_internal.dumped_layout'::regclass, ''::text);

-- A Unix time in ms, or 0 before the first ID.
CREATE FUNCTION snowflake_internal.horizon_ms() RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_horizon_ms' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;

CREATE FUNCTION @extschema@.snowflake_id_bound() RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_id_bound()
    IS 'an ID that none made in this database so far is above';

CREATE FUNCTION @extschema@.snowflake_advance(id bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_advance(bigint)
    IS 'make every later ID in this database larger than this one';
REVOKE ALL ON FUNCTION @extschema@.snowflake_advance(bigint) FROM PUBLIC;

CREATE FUNCTION @extschema@.snowflake_reset_horizon() RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_reset_horizon()
    IS 'forget what was issued, after a clock that was far ahead';
REVOKE ALL ON FUNCTION @extschema@.snowflake_reset_horizon() FROM PUBLIC;

-- From PostgreSQL 19, a publication FOR ALL SEQUENCES lists ours too, and the subscriber would set
-- them to the publisher's values: another horizon, and another layout's fingerprint. Its worker sets
-- only the sequences that pg_subscription_rel lists, so ours leave that list in the transaction
-- that adds them. This needs no library, and exists on every version for pg_upgrade's sake.

CREATE FUNCTION snowflake_internal.subscribed_sequences() RETURNS SETOF regclass
    LANGUAGE sql STABLE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT DISTINCT c.oid::regclass
    FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid AND relkind = 'S'
         JOIN pg_depend ON (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e')
         JOIN pg_extension e ON e.oid = refobjid AND extname = 'snowflake'
$$;

CREATE FUNCTION snowflake_internal.unsubscribe_sequences() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
BEGIN
    DELETE FROM pg_subscription_rel WHERE srrelid IN (SELECT subscribed_sequences());
END
$$;

-- Since 1.2.
CREATE EVENT TRIGGER snowflake_keep_sequences ON ddl_command_end
    WHEN TAG IN ('CREATE SUBSCRIPTION', 'ALTER SUBSCRIPTION')
    EXECUTE FUNCTION snowflake_internal.unsubscribe_sequences();
ALTER EVENT TRIGGER snowflake_keep_sequences ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER snowflake_keep_sequences
    IS 'keeps subscriptions from setting the sequences of the extension snowflake';

-- For a superuser who has turned event triggers off.
CREATE FUNCTION snowflake_internal.subscriptions_findings()
    RETURNS TABLE (name text, status text, detail text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, snowflake_internal, pg_temp AS $$
    SELECT 'subscription', 'error',
           'A subscription sets the extension''s sequences, so IDs can repeat. Enable the event '
           'trigger snowflake_keep_sequences, run ALTER SUBSCRIPTION ... ENABLE, and call '
           'snowflake_advance() with the largest ID made here.'
    WHERE EXISTS (SELECT subscribed_sequences())
$$;
