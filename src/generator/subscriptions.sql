-- From PostgreSQL 19, a publication FOR ALL SEQUENCES lists ours too, and the subscriber would set
-- them to the publisher's values: another horizon, and another layout's fingerprint. Its worker sets
-- only the sequences that pg_subscription_rel lists (see LogicalRepSyncSequences), so ours leave that list in the transaction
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
