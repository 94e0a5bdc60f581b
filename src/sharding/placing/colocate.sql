-- Placing a new row: on any of this server's shards, or on the shard of its parent.

CREATE FUNCTION @extschema@.snowflake_pick_shard() RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION @extschema@.snowflake_pick_shard() IS 'one of this server''s shards, at random';

CREATE FUNCTION snowflake_internal.shard_picker() RETURNS oid LANGUAGE sql STABLE PARALLEL SAFE
    RETURN '@extschema@.snowflake_pick_shard()'::regprocedure::oid;

CREATE FUNCTION snowflake_internal.colocate_key() RETURNS trigger
    AS 'MODULE_PATHNAME', 'snowflake_colocate_key' LANGUAGE c VOLATILE PARALLEL UNSAFE;

-- The column's row, with the type that its domains come down to.
CREATE FUNCTION snowflake_internal.colocate_column(relation regclass, column_name name, types regtype[],
        OUT number smallint, OUT is_counted boolean, OUT has_default boolean, OUT domain_has_default boolean)
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    label CONSTANT text := format('%s.%I', relation, column_name);
    found_column record;
BEGIN
    SELECT attnum, attidentity <> '' OR coalesce(pg_get_expr(adbin, adrelid) ^@ 'nextval(', false) AS is_counted,
           atthasdef, typdefaultbin IS NOT NULL AS domain_has_default, attgenerated <> '' AS is_generated,
           coalesce(nullif(typbasetype, 0), atttypid)::regtype AS type
    INTO found_column
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE (attrelid, attname) = (relation::oid, column_name) AND attnum > 0;
    IF NOT FOUND THEN
        RAISE undefined_column USING MESSAGE = format('column %s does not exist', label),
            HINT = 'Give the name as it is stored, with no quotes and no table before it.';
    ELSIF found_column.type <> ALL (types) THEN
        RAISE datatype_mismatch USING MESSAGE = format('column %s has the type %s', label, found_column.type),
            HINT = format('It must be %s. snowflake_convert() widens a key.', array_to_string(types, ' or '));
    ELSIF found_column.is_generated THEN
        RAISE feature_not_supported USING MESSAGE = format('column %s is a generated column', label),
            HINT = 'A BEFORE trigger cannot read or set it. Name an ordinary column.';
    END IF;
    SELECT found_column.attnum, found_column.is_counted, found_column.atthasdef, found_column.domain_has_default
    INTO number, is_counted, has_default, domain_has_default;
END
$$;

CREATE FUNCTION snowflake_internal.require_colocatable(relation regclass, parent_column name, key_column name)
    RETURNS void LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    other text;
BEGIN
    IF num_nulls(relation, parent_column, key_column) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the arguments of snowflake_colocate() cannot be NULL',
            HINT = 'Name a table, and its column that holds the parent''s key.';
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p', 'f')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation),
            HINT = 'Name the table that holds the rows.';
    ELSIF parent_column = key_column THEN
        RAISE invalid_parameter_value USING MESSAGE = format('column %I cannot be its own parent', key_column),
            HINT = 'Name the column that holds the parent''s key, such as tenant_id.';
    END IF;
    PERFORM colocate_column(relation, parent_column, '{bigint,integer,smallint}'),
            colocate_column(relation, key_column, '{bigint}');

    -- The server finds a row's partition before it runs the row's triggers.
    other := min(member::text) FROM convert_family(relation) member
             JOIN pg_attribute ON (attrelid, attname) = (member::oid, key_column)
             JOIN pg_depend ON (classid, objid, objsubid, deptype) = ('pg_class'::regclass, attrelid, attnum::integer, 'i');
    IF other IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('%s is partitioned by %I, so a trigger cannot make that key', other, key_column),
            HINT = format('Give the key in each INSERT, as snowflake_id(snowflake_shard(%I)).', parent_column);
    END IF;
    other := min(attname) FROM colocated_columns() JOIN pg_attribute ON (attrelid, attnum) = (table_id, key_number)
             WHERE table_id = relation AND attname <> key_column;
    IF other IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s has a colocated key already, %I', relation, other),
            HINT = 'A table can have one. To change it, drop the triggers snowflake_colocate and snowflake_colocate_check.';
    END IF;
END
$$;

-- Partitions get their parent's triggers from the server. Tables that inherit do not.
CREATE FUNCTION snowflake_internal.colocate_statements(relation regclass, parent_column name, key_column name)
    RETURNS SETOF text LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT statement
    FROM convert_family(relation) member JOIN pg_class c ON c.oid = member,
         colocate_column(member, key_column, '{bigint}') key,
         colocate_column(member, parent_column, '{bigint,integer,smallint}') parent,
         LATERAL (SELECT (member = relation OR NOT relispartition) AND NOT EXISTS (
             SELECT FROM colocated_columns()
             WHERE (table_id, key_number, parent_number) = (member::oid, key.number, parent.number) AND is_whole)) n(needs_triggers),
         LATERAL (VALUES
             (1, CASE WHEN key.domain_has_default THEN needs_triggers ELSE key.has_default END,
              format('ALTER TABLE ONLY %s ALTER COLUMN %I %s', member, key_column,
                     CASE WHEN key.domain_has_default THEN 'SET DEFAULT NULL' ELSE 'DROP DEFAULT' END)),
             (2, needs_triggers,
              format('CREATE OR REPLACE TRIGGER snowflake_colocate BEFORE INSERT ON %s FOR EACH ROW '
                     'EXECUTE FUNCTION snowflake_internal.colocate_key()', member)),
             (3, needs_triggers,
              format('CREATE OR REPLACE TRIGGER snowflake_colocate_check AFTER INSERT OR UPDATE OF %I, %I ON %s '
                     'FOR EACH ROW EXECUTE FUNCTION snowflake_internal.colocate_key()', key_column, parent_column, member))
         ) step(turn, is_needed, statement)
    WHERE is_needed ORDER BY member <> relation, member::text, turn
$$;

-- The conversion itself will give the warnings.
CREATE FUNCTION snowflake_internal.would_rewrite(key text[], path text) RETURNS boolean
    LANGUAGE sql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
    SET client_min_messages = error
AS $$
    SELECT EXISTS (SELECT FROM convert_in_place(key, NULL, NULL, true, 'snowflake_id', path) WHERE rewrites_table)
$$;

CREATE FUNCTION snowflake_internal.colocate(relation regclass, parent_column name, key_column name, path text)
    RETURNS SETOF text LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    key CONSTANT text[] := ARRAY[format('%s.%I', relation, coalesce(key_column, ''))];
    statement text;
BEGIN
    PERFORM require_colocatable(relation, parent_column, key_column);
    IF NOT EXISTS (SELECT colocate_statements(relation, parent_column, key_column)) THEN RETURN; END IF;
    -- A key that a sequence makes needs the conversion's guards, for its old keys and for the
    -- columns that refer to it. A rewrite under lock would come as a surprise here.
    IF (colocate_column(relation, key_column, '{bigint}')).is_counted THEN
        IF would_rewrite(key, path) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('columns that refer to %s are too narrow for an ID', key[1]),
                HINT = 'Convert the key first, with snowflake_convert_online() or snowflake_convert().';
        END IF;
        RETURN QUERY SELECT c.statement FROM convert_in_place(key, NULL, NULL, false, 'snowflake_id', path) c;
    END IF;
    PERFORM take_locks(ARRAY(SELECT convert_family(relation)));
    FOREACH statement IN ARRAY ARRAY(SELECT colocate_statements(relation, parent_column, key_column)) LOOP
        EXECUTE statement;
        RETURN NEXT statement;
    END LOOP;
END
$$;

-- It has no search_path of its own, since it passes on the caller's.
CREATE FUNCTION @extschema@.snowflake_colocate(table_name regclass, parent_column name, key_column name DEFAULT 'id')
    RETURNS TABLE (statement text) LANGUAGE sql VOLATILE PARALLEL UNSAFE
BEGIN ATOMIC
    SELECT * FROM snowflake_internal.colocate(table_name, parent_column, key_column, current_setting('search_path'::text));
END;
COMMENT ON FUNCTION @extschema@.snowflake_colocate(regclass, name, name)
    IS 'make a table''s keys on the shard of each row''s parent, and return the statements';
