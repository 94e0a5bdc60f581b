-- The statements that add and drop partitions.

-- CREATE TABLE ... PARTITION OF would lock readers and writers out of the parent. ATTACH does not.
CREATE FUNCTION @extschema@.snowflake_partition_additions(parent regclass, suffixes text[],
        ranges numrange[])
    RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED ROWS 10
    SET search_path = pg_catalog, pg_temp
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
    SELECT c.relname, c.relnamespace, pg_get_userbyid(c.relowner) AS owner,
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
        IF model.owner <> current_user THEN
            RETURN NEXT format('ALTER TABLE %s OWNER TO %I', part, model.owner);
        END IF;
        RETURN NEXT format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)',
                           parent, part, lower(ids), coalesce(upper(ids)::text, 'MAXVALUE'));
    END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_partition_additions(regclass, text[], numrange[])
    IS 'internal: the statements that add these partitions';

-- A partition that a foreign key can refer to must be detached before it can be dropped.
CREATE FUNCTION @extschema@.snowflake_partition_removals(parent regclass, expired regclass[])
    RETURNS SETOF text LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10
    SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT s.statement
    FROM unnest(expired) WITH ORDINALITY e(part, n) JOIN pg_class c ON c.oid = e.part::oid,
         LATERAL (VALUES (1, format('ALTER TABLE %s DETACH PARTITION %s', parent, e.part)),
                         (2, format('DROP %sTABLE %s', CASE c.relkind WHEN 'f' THEN 'FOREIGN ' END,
                                    e.part))) s(step, statement)
    ORDER BY e.n, s.step;
END;
COMMENT ON FUNCTION @extschema@.snowflake_partition_removals(regclass, regclass[])
    IS 'internal: the statements that drop these partitions';
