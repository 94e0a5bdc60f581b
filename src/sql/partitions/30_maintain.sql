-- Keeps a table supplied with partitions by time.

-- SHARE UPDATE EXCLUSIVE holds up no reader or writer, even while we wait for it. It makes two
-- runs take turns, and keeps the list of partitions as we read it.
CREATE FUNCTION @extschema@.snowflake_begin_maintenance(parent regclass, keep interval,
        dry_run boolean)
    RETURNS void LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
    SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    IF parent IS NULL OR dry_run IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'table_name and dry_run cannot be NULL',
            HINT = 'Name a table, and give true or false.';
    END IF;
    IF now() - keep > now() THEN
        RAISE invalid_parameter_value USING MESSAGE = format('keep is %s, which is negative', keep),
            HINT = 'Say how long to keep rows, or give NULL to drop nothing.';
    END IF;
    IF NOT EXISTS (SELECT FROM pg_partitioned_table p JOIN pg_opclass c ON c.oid = p.partclass[0]
                   WHERE p.partrelid = parent AND p.partstrat = 'r' AND p.partnatts = 1
                     AND p.partexprs IS NULL AND c.opcname = 'int8_ops'
                     AND c.opcnamespace = 'pg_catalog'::regnamespace) THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is not partitioned by range on one bigint column', parent),
            HINT = 'Create the table with PARTITION BY RANGE (id).';
    END IF;
    IF NOT dry_run THEN
        EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', parent);
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_begin_maintenance(regclass, interval, boolean)
    IS 'internal: checks the arguments of snowflake_maintain_partitions, and locks the table';

-- While we wait for a strong lock, the application waits behind us. So we wait only briefly, let
-- go of all, and try again.
CREATE FUNCTION @extschema@.snowflake_change_partitions(parent regclass, removals text[],
        additions text[], expired regclass[], spared regclass[], dry_run boolean, callers_path text)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE ROWS 10
    SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    attempts CONSTANT integer := 20;
    callers_timeout CONSTANT text := current_setting('lock_timeout');
    hint CONSTANT text := 'Another transaction holds a lock on it, or on a table that it shares a '
                          'foreign key with. Try again when that has ended.';
    -- Removals go first: they lock the parent before its partitions, as a query does.
    statements text[] := removals || additions;
    statement text;
    other regclass;
    failures integer := 0;
BEGIN
    IF spared IS NOT NULL THEN
        RAISE NOTICE USING
            MESSAGE = format('not dropping %s, which can hold keys from before a conversion',
                             array_to_string(spared, ', ')),
            HINT = 'Such keys tell nothing of their age. If there are none, use DROP TABLE.';
    END IF;
    IF dry_run OR statements = '{}' THEN
        RETURN QUERY SELECT unnest(statements);
        RETURN;
    END IF;

    -- Autovacuum gives way only to a lock that has waited for deadlock_timeout, as this one may.
    FOR other IN
        SELECT oid FROM pg_class
        WHERE oid IN (SELECT unnest(expired)
                      UNION SELECT partdefid FROM pg_partitioned_table WHERE partrelid = parent
                      UNION SELECT unnest(ARRAY[conrelid, confrelid]) FROM pg_constraint
                            WHERE contype = 'f' AND conparentid = 0
                              AND parent IN (conrelid, confrelid))
          AND oid <> parent AND relkind <> 'f' AND has_table_privilege(oid, 'UPDATE')
        ORDER BY oid
    LOOP
        EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', other);
    END LOOP;

    LOOP
        BEGIN
            PERFORM set_config('lock_timeout', '50ms', true);
            -- The functions in the table's indexes may need it. Our statements name everything.
            PERFORM set_config('search_path', callers_path, true);
            FOREACH statement IN ARRAY statements LOOP
                EXECUTE statement;
            END LOOP;
            PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
            PERFORM set_config('lock_timeout', callers_timeout, true);
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            failures := failures + 1;
        END;
        IF failures = attempts THEN
            IF removals = '{}' OR additions = '{}' OR statements = additions THEN
                RAISE lock_not_available USING HINT = hint,
                    MESSAGE = format('could not get the locks to change partitions of %s', parent);
            END IF;
            -- A long query must not cost the table the partitions that inserts will need.
            RAISE WARNING lock_not_available USING HINT = hint,
                MESSAGE = format('could not get the locks to drop old partitions of %s', parent);
            statements := additions;
            failures := 0;
        END IF;
        PERFORM pg_sleep(0.2);
    END LOOP;
    RETURN QUERY SELECT unnest(statements);
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_change_partitions(regclass, text[], text[], regclass[],
        regclass[], boolean, text)
    IS 'internal: runs the statements of snowflake_maintain_partitions';

CREATE FUNCTION @extschema@.snowflake_maintain_partitions(table_name regclass, every interval,
        ahead integer DEFAULT 4, keep interval DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS TABLE (statement text)
    LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE ROWS 10
BEGIN ATOMIC
    SELECT @extschema@.snowflake_begin_maintenance(table_name, keep, dry_run);
    SELECT @extschema@.snowflake_change_partitions(
               table_name,
               ARRAY(SELECT @extschema@.snowflake_partition_removals(table_name, expired)),
               ARRAY(SELECT @extschema@.snowflake_partition_additions(table_name, suffixes,
                                                                      ranges)),
               expired, spared, dry_run, current_setting('search_path'))
    FROM @extschema@.snowflake_missing_partitions(table_name, every, ahead),
         @extschema@.snowflake_require_room(table_name, ranges, current_setting('search_path')),
         @extschema@.snowflake_old_partitions(table_name, keep);
END;
COMMENT ON FUNCTION @extschema@.snowflake_maintain_partitions(regclass, interval, integer, interval,
        boolean)
    IS 'add partitions for the coming periods, and drop those older than keep';
