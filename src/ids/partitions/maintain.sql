-- Keeps a table supplied with partitions by time.

-- SHARE UPDATE EXCLUSIVE holds up no reader or writer, even while we wait for it. It makes two
-- runs take turns, and keeps the list of partitions as we read it.
CREATE FUNCTION snowflake_internal.begin_maintenance(parent regclass, keep interval,
        dry_run boolean)
    RETURNS void LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    source record;
BEGIN
    IF parent IS NULL OR dry_run IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'table_name and dry_run cannot be NULL',
            HINT = 'Name a table, and give true or false.';
    END IF;
    IF now() - keep > now() THEN
        RAISE invalid_parameter_value USING MESSAGE = format('keep must not be negative: %s', keep),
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

    SELECT (default_constants(tree)).layout,
           attidentity <> '' OR pg_get_expr(tree, 0) ^@ 'nextval(' AS is_sequence
    INTO source
    FROM pg_partitioned_table JOIN pg_attribute ON (attrelid, attnum) = (partrelid, partattrs[0])
         JOIN pg_type t ON t.oid = atttypid
         LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum),
         coalesce(adbin, t.typdefaultbin) tree
    WHERE partrelid = parent;
    IF source.layout <> current_layout() THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the key of %s is not in this database''s layout', parent),
            DETAIL = format('Its default names "%s", and the database has "%s".', source.layout,
                            current_layout()),
            HINT = 'Call snowflake_set_layout() with the layout that the keys were made in.';
    END IF;
    IF source.is_sequence AND keep IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot use keep on %s, because its key comes from a sequence', parent),
            HINT = 'Convert the key with snowflake_convert(), or leave keep out.';
    END IF;
END
$$;

-- Returns the statements that it ran. A partition that something depends on stays.
CREATE FUNCTION snowflake_internal.drop_partitions(parent regclass, expired regclass[])
    RETURNS text[] LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    done text[] := '{}';
    part regclass;
    statements text[];
    cause text;
BEGIN
    FOREACH part IN ARRAY coalesce(expired, '{}') LOOP
        statements := partition_removal(parent, part);
        BEGIN
            EXECUTE array_to_string(statements, '; ');
            done := done || statements;
        EXCEPTION WHEN dependent_objects_still_exist OR foreign_key_violation THEN
            GET STACKED DIAGNOSTICS cause = PG_EXCEPTION_DETAIL;
            RAISE WARNING USING ERRCODE = SQLSTATE,
                MESSAGE = format('not dropping %s, which is still in use', part), DETAIL = cause,
                HINT = 'Remove what depends on it. The next run then drops it.';
        END;
    END LOOP;
    RETURN done;
END
$$;

-- While we wait for a strong lock, the application waits behind us. So we wait only briefly, let
-- go of all, and try again.
CREATE FUNCTION snowflake_internal.change_partitions(parent regclass, expired regclass[],
        additions text[], callers_path text)
    RETURNS text[] LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    attempts CONSTANT integer := 20;
    callers_timeout CONSTANT text := current_setting('lock_timeout');
    hint CONSTANT text := 'Another transaction holds a lock on it, or on a table that it shares a '
                          'foreign key with. Try again when that has ended.';
    own_path CONSTANT text := current_setting('search_path');
    removals text[];
    statement text;
    other regclass;
    failures integer := 0;
BEGIN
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
            -- Removals go first: they lock the parent before its partitions, as a query does.
            removals := drop_partitions(parent, expired);
            -- The functions in the table's indexes may need it. Our statements name everything.
            PERFORM set_config('search_path', callers_path, true);
            FOREACH statement IN ARRAY additions LOOP
                EXECUTE statement;
            END LOOP;
            PERFORM pg_catalog.set_config('search_path', own_path, true);
            PERFORM set_config('lock_timeout', callers_timeout, true);
            RETURN removals || additions;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            failures := failures + 1;
        END;
        IF failures = attempts THEN
            IF expired IS NULL OR additions = '{}' THEN
                RAISE lock_not_available USING HINT = hint,
                    MESSAGE = format('could not obtain the locks to change partitions of %s', parent);
            END IF;
            -- A long query must not cost the table the partitions that inserts will need.
            RAISE WARNING lock_not_available USING HINT = hint,
                MESSAGE = format('could not obtain the locks to drop old partitions of %s', parent);
            expired := NULL;
            failures := 0;
        END IF;
        PERFORM pg_sleep(0.2);
    END LOOP;
END
$$;

CREATE FUNCTION snowflake_internal.maintain_partitions(parent regclass, every interval,
        ahead integer, keep interval, dry_run boolean, callers_path text)
    RETURNS text[] LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    clock timestamptz;
    first_kept bigint;
    missing record;
    aged record;
    additions text[];
BEGIN
    PERFORM begin_maintenance(parent, keep, dry_run);
    clock := believed_time();
    first_kept := first_id((clock AT TIME ZONE 'UTC' - keep) AT TIME ZONE 'UTC');
    missing := missing_partitions(parent, clock, every, ahead, first_kept);
    -- '6m' is six minutes, where its writer may well mean months.
    IF keep < interval '1 day' AND every >= interval '1 day' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('keep is %s, which is too short for partitions of %s', keep, every),
            DETAIL = 'A keep of under a day needs an every of under a day.',
            HINT = 'Write the unit in full, as in ''6 months''. In an interval, m stands for minutes.';
    END IF;
    PERFORM require_room(parent, missing.ranges, callers_path);
    additions := ARRAY(SELECT partition_additions(parent, missing.suffixes, missing.ranges));
    aged := old_partitions(parent, first_kept);
    IF aged.spared IS NOT NULL THEN
        RAISE NOTICE USING
            MESSAGE = format('not dropping %s, which can hold keys from before a conversion',
                             array_to_string(aged.spared, ', ')),
            HINT = 'An old key does not show its row''s age. If no row there is needed, use DROP TABLE.';
    END IF;
    IF dry_run OR (aged.expired IS NULL AND additions = '{}') THEN
        RETURN ARRAY(SELECT unnest(partition_removal(parent, part)) FROM unnest(aged.expired) part)
               || additions;
    END IF;
    RETURN change_partitions(parent, aged.expired, additions, callers_path);
END
$$;

CREATE FUNCTION @extschema@.snowflake_maintain_partitions(table_name regclass, every interval,
        ahead integer DEFAULT 4, keep interval DEFAULT NULL, dry_run boolean DEFAULT false)
    RETURNS TABLE (statement text)
    LANGUAGE sql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE ROWS 10
BEGIN ATOMIC
    SELECT * FROM unnest(snowflake_internal.maintain_partitions(
        table_name, every, ahead, keep, dry_run, current_setting('search_path')));
END;
COMMENT ON FUNCTION @extschema@.snowflake_maintain_partitions(regclass, interval, integer, interval,
        boolean)
    IS 'add partitions for the coming periods, and drop those older than keep';
