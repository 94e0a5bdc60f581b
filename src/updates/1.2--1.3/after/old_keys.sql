-- Where nothing was recorded, 1.2 took the end of the old keys from the sequence that a converted
-- column still owns. This records that bound, if it is above the small keys.
--
-- After setval(..., max(id)), such a sequence holds a real ID. No release made one before 2026, and
-- a sequence hardly counts past the layout's first day.
SET LOCAL search_path = pg_catalog, snowflake_internal, pg_temp;
DO $$
DECLARE
    bound bigint;
    counted text[];
    swallowed text;
BEGIN
    IF EXISTS (SELECT FROM check_server(false) WHERE (name, status) = ('layout', 'error'))
       OR EXISTS (SELECT FROM pg_proc WHERE (proname, pronamespace) = ('snowflake_recorded_old_keys', extension_schema())
                                        AND pg_has_role(proowner, 'pg_database_owner'::name, 'USAGE'::text)) THEN
        RETURN;
    END IF;
    SELECT max(last), array_agg(default_label(table_id, number, NULL)) INTO bound, counted
    FROM id_defaults() JOIN pg_class t ON t.oid = table_id
         JOIN pg_depend ON (refclassid, refobjid, refobjsubid, deptype) = (t.tableoid, table_id, number::integer, 'a')
         JOIN pg_class s ON (s.tableoid, s.oid) = (classid, objid),
         LATERAL (SELECT CASE WHEN s.relkind = 'S' AND s.relpersistence <> 't'
                              THEN pg_sequence_last_value(s.oid::regclass) END) sequence(last)
    WHERE pg_has_role(t.relowner, 'pg_database_owner'::name, 'USAGE'::text)
      AND CASE WHEN last <= old_keys() OR last >= first_id(clock_timestamp()) OR last IS NULL THEN false
               WHEN time_of(last) < '2026-01-01 00:00+00' THEN true
               ELSE time_of(last) < time_of(0) + '24 hours' AND shard_of(last) <> ALL (check_shards()) END;

    -- The partitions of a column that a sequence filled hold old keys too.
    swallowed := string_agg(label, ', ') FROM unnest(ids_at_or_below(bound)) label
        WHERE label NOT IN (SELECT format('%s.%I', table_id::regclass, column_name)
                            FROM (SELECT array_agg(table_id), array_agg(number) FROM id_defaults()
                                  WHERE default_label(table_id, number, NULL) = ANY (counted)) k(tables, numbers),
                                 linked_columns(tables, numbers, false));
    IF swallowed IS NULL THEN
        PERFORM set_old_keys(bound, true);
    ELSE
        RAISE WARNING USING
            MESSAGE = format('keys up to %s in %s now have a time', bound, array_to_string(counted, ', ')),
            DETAIL = format('They came from a sequence, but %s holds real IDs below that.', swallowed),
            HINT = format('If those IDs may lose their time, call snowflake_set_old_keys(%s).', bound);
    END IF;
END
$$;
SET LOCAL search_path = pg_catalog, pg_temp;
