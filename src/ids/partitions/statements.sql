-- The statements that add and drop partitions.

-- The server gives a partition none of its parent's, and then refuses an UPDATE that is published.
-- So many set it on the partitions alone.
CREATE FUNCTION snowflake_internal.replica_identity(parent regclass) RETURNS "char"
    LANGUAGE sql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT CASE WHEN relreplident <> 'd' THEN relreplident
                ELSE (SELECT nullif(c.relreplident, 'i') FROM partition_bounds(parent), pg_class c
                      WHERE c.oid = part ORDER BY stop DESC LIMIT 1) END
    FROM pg_class WHERE oid = parent
$$;

-- The partition's index has no name before the partition is attached.
CREATE PROCEDURE snowflake_internal.inherit_replica_index(part regclass)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    index_name name;
BEGIN
    SELECT c.relname INTO STRICT index_name
    FROM pg_index own JOIN pg_class c ON c.oid = own.indexrelid
         JOIN pg_inherits ON inhrelid = c.oid JOIN pg_index whole ON whole.indexrelid = inhparent
    WHERE own.indrelid = part AND whole.indisreplident;
    EXECUTE format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', part, index_name);
END
$$;

-- CREATE TABLE ... PARTITION OF would lock readers and writers out of the parent. ATTACH does not.
CREATE FUNCTION snowflake_internal.partition_additions(parent regclass, suffixes text[],
        ranges numrange[])
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE ROWS 10
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    max_bytes CONSTANT integer := current_setting('max_identifier_length');
    model record;
    ids numrange;
    suffix text;
    ending text;
    stem text;
    names text[] := '{}';
    part text;
BEGIN
    SELECT c.relname, c.relnamespace, pg_get_userbyid(c.relowner) AS owner, c.relrowsecurity,
           replica_identity(parent) AS identity,
           concat(' USING ' || quote_ident(m.amname), ' TABLESPACE ' || quote_ident(s.spcname))
               AS storage
    INTO STRICT model
    FROM pg_class c LEFT JOIN pg_am m ON m.oid = c.relam
         LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
    WHERE c.oid = parent;

    FOR suffix, ids IN SELECT * FROM unnest(suffixes, ranges) LOOP
        ending := '_' || suffix;
        FOR copy IN 2..2147483647 LOOP
            stem := model.relname;
            WHILE octet_length(stem || ending) > max_bytes LOOP
                stem := left(stem, -1);
            END LOOP;
            part := format('%s.%I', model.relnamespace::regnamespace, stem || ending);
            EXIT WHEN part <> ALL (names) AND num_nonnulls(to_regclass(part), to_regtype(part)) = 0;
            ending := format('_%s_part%s', suffix, copy);
        END LOOP;
        names := names || part;

        RETURN NEXT format('CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS '
                           'INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)%s',
                           part, parent, model.storage);
        -- Default privileges may let others name the partition, where the parent's policies end.
        IF model.relrowsecurity THEN
            RETURN NEXT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', part);
        END IF;
        IF model.owner <> current_user THEN
            RETURN NEXT format('ALTER TABLE %s OWNER TO %I', part, model.owner);
        END IF;
        RETURN NEXT format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)',
                           parent, part, lower(ids), coalesce(upper(ids)::text, 'MAXVALUE'));
        IF model.identity = 'f' THEN
            RETURN NEXT format('ALTER TABLE %s REPLICA IDENTITY FULL', part);
        ELSIF model.identity = 'i' THEN
            RETURN NEXT format('CALL snowflake_internal.inherit_replica_index(%L::pg_catalog.regclass)',
                               part);
        END IF;
    END LOOP;
END
$$;

-- A partition that a foreign key can refer to must be detached before it can be dropped.
CREATE FUNCTION snowflake_internal.partition_removal(parent regclass, part regclass) RETURNS text[]
    LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT ARRAY[format('ALTER TABLE %s DETACH PARTITION %s', parent, part),
                 format('DROP %sTABLE %s', (SELECT 'FOREIGN ' FROM pg_class
                                            WHERE oid = part AND relkind = 'f'), part)]
$$;
