-- What keeps columns from being widened, or from taking the new IDs.

CREATE FUNCTION snowflake_internal.convert_key_obstacles(c snowflake_internal.convert_column)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    IF c.type <> ALL ('{smallint,integer,bigint}'::regtype[]) THEN
        RETURN NEXT convert_problem('42804', c.label, 'has type ' || c.type_name, 'Change its type to bigint first.');
    ELSIF c.generated <> '' THEN
        RETURN NEXT convert_problem('0A000', c.label, 'is a generated column',
                                    'Run ALTER TABLE ... DROP EXPRESSION on it first.');
    ELSIF c.is_inherited THEN
        RETURN NEXT convert_problem('0A000', c.label, 'is inherited', 'Convert the parent table.');
    END IF;
    IF c.identity = '' THEN RETURN; END IF;
    -- Dropping an identity drops its sequence.
    RETURN QUERY
    SELECT '0A000', pg_describe_object(d.catalog, d.id, d.part),
           'depends on the sequence of the identity column ' || c.label,
           'Drop it, convert, and create it again, all in one transaction.'
    FROM convert_owned_sequences(c.relation, c.number) s, depending_on('pg_class', s.sequence) d
    WHERE s.is_identity;
END
$$;

CREATE FUNCTION snowflake_internal.convert_is_partition_key(c snowflake_internal.convert_column) RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, objsubid, refobjid, deptype)
                                               = ('pg_class'::regclass, c.relation, c.number, c.relation, 'i'))
$$;

CREATE FUNCTION snowflake_internal.convert_is_like_parent(c snowflake_internal.convert_column) RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT EXISTS (SELECT FROM pg_inherits JOIN pg_attribute ON (attrelid, attname) = (inhparent, c.name)
                   WHERE inhrelid = c.relation AND convert_expression(inhparent, attnum) = c.expression)
$$;

CREATE FUNCTION snowflake_internal.convert_widening_obstacles(c snowflake_internal.convert_column)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    a record;
BEGIN
    SELECT relkind, reloftype, attinhcount, attislocal INTO a FROM pg_attribute, pg_class
    WHERE (attrelid, attnum, oid) = (c.relation, c.number, c.relation);
    IF a.relkind = 'p' AND convert_is_partition_key(c) THEN
        RETURN NEXT convert_problem('0A000', c.label, 'is a partition key, whose type cannot change',
            'Create a table with a bigint key and the same partitions, and copy the rows into it.');
    END IF;
    IF c.is_widened AND NOT c.is_key AND c.type NOT IN ('smallint'::regtype, 'integer'::regtype) THEN
        RETURN NEXT convert_problem('0A000', c.label, 'has type ' || c.type_name, 'Change its type to bigint first.');
    END IF;
    IF a.attinhcount > 1 OR c.is_regenerated AND c.is_inherited AND (a.attislocal OR NOT convert_is_like_parent(c)) THEN
        RETURN NEXT convert_problem('0A000', c.label, 'is defined in more than one table that it inherits or belongs to',
            'Detach it with ALTER TABLE ... NO INHERIT, widen it, and attach it again afterwards.');
    END IF;
    IF a.relkind = 'f' OR a.reloftype <> 0 THEN
        RETURN NEXT convert_problem('0A000', c.label, 'takes its type from a composite type or a foreign server',
            'Change the type in its composite type or on its foreign server, and then here.');
    END IF;
END
$$;

-- The indexes whose operator class has no counterpart for bigint.
CREATE FUNCTION snowflake_internal.convert_class_obstacles(columns snowflake_internal.convert_column[])
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE sql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    WITH classes AS (
        SELECT oid AS class, opcname, opcintype FROM pg_opclass
        WHERE opcintype IN (SELECT type FROM unnest(columns) WHERE is_widened)
          AND NOT (opcdefault AND opcmethod IN (SELECT opcmethod FROM pg_opclass
                                                WHERE opcdefault AND opcintype = 'bigint'::regtype)))
    SELECT '0A000', format('index %s', indexrelid::regclass),
           format('uses the operator class %s, which does not take bigint', opcname),
           'Drop it, convert, and create it again with a class for bigint.'
    FROM pg_index, unnest(indkey::smallint[], indclass::oid[]) k(number, class) JOIN classes USING (class)
    WHERE indclass::oid[] && ARRAY(SELECT class FROM classes)
      AND (indrelid, k.number, opcintype) IN (SELECT relation, number, type FROM unnest(columns) WHERE is_widened)
$$;

-- A generated column keeps its place and its values, or else is an obstacle.
CREATE FUNCTION snowflake_internal.convert_generated_obstacles(c snowflake_internal.convert_column,
        request snowflake_internal.convert_request, may_scan boolean)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    remedy CONSTANT text := 'Drop it and add it again afterwards, or run ALTER TABLE ... DROP EXPRESSION and '
                            'let a trigger keep it.';
    siblings CONSTANT convert_column[] := ARRAY(SELECT s FROM unnest(request.columns) s WHERE s.relation = c.relation);
    a record;
BEGIN
    SELECT bool_or(attnum > c.number AND s.is_regenerated IS NOT TRUE) AS would_move,
           string_agg(format('%I%s', attname, CASE WHEN s.is_widened THEN '::bigint' END), ', ') AS widened_row
    INTO a FROM pg_attribute LEFT JOIN unnest(siblings) s ON s.number = attnum
    WHERE attrelid = c.relation AND (attnum > 0 OR attname = 'tableoid') AND NOT attisdropped;
    IF convert_can_set_expression() THEN
        IF c.generated = 'v' AND EXISTS (SELECT FROM pg_constraint WHERE (conrelid, contype) = (c.relation, 'c')
                                         UNION ALL SELECT FROM pg_publication_rel WHERE prrelid = c.relation) THEN
            RETURN NEXT convert_problem('0A000', c.label,
                'is a virtual column, whose expression the server does not set in a table with checks or in a publication',
                'Drop it, convert, and add it again.');
        END IF;
    ELSIF a.would_move THEN
        RETURN NEXT convert_problem('0A000', c.label,
            'is generated from a column that is widened, and before PostgreSQL 17 would move to the end of its table', remedy);
    ELSIF request.online THEN
        RETURN NEXT convert_problem('0A000', c.label,
            'is generated from a column that is widened, which before PostgreSQL 17 cannot be done online', 'Convert in place.');
    ELSIF EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid, objsubid) = ('pg_class'::regclass, c.relation, c.number)) THEN
        RETURN NEXT convert_problem('0A000', c.label, 'has a security label', 'Remove the label, convert, and put it back.');
    END IF;
    BEGIN
        IF may_scan AND c.is_leaf AND convert_evaluate(c.relation, format(
                'SELECT true FROM (SELECT %s FROM ONLY %s) t WHERE %I::text IS DISTINCT FROM (%s)::%s::text LIMIT 1',
                a.widened_row, c.relation, c.name, c.expression,
                CASE WHEN c.is_widened THEN 'bigint' ELSE c.type_name END), request.path) IS NOT NULL THEN
            RETURN NEXT convert_problem('0A000', c.label, 'is a generated column whose values would change with a bigint key', remedy);
        END IF;
    EXCEPTION
        WHEN undefined_function THEN NULL;  -- The rehearsal reports that.
        WHEN insufficient_privilege THEN
            RETURN NEXT convert_problem('42501', c.label, 'cannot be read in full: ' || SQLERRM,
                                        'Run the conversion as its owner, with BYPASSRLS if it forces row security.');
    END;
END
$$;

-- The checks on that column alone which turn down an ID.
CREATE FUNCTION snowflake_internal.convert_check_obstacles(c snowflake_internal.convert_column, path text)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
    SET extra_float_digits = 3 SET datestyle = 'ISO' SET intervalstyle = 'postgres' SET standard_conforming_strings = on
AS $$
DECLARE
    id CONSTANT bigint := first_id(now());
    k record;
BEGIN
    FOR k IN SELECT tableoid, oid, pg_get_expr(conbin, conrelid) AS condition FROM pg_constraint
             WHERE (conrelid, contype, conkey, coninhcount) = (c.relation, 'c', ARRAY[c.number], 0) LOOP
        BEGIN
            CONTINUE WHEN convert_evaluate(c.relation, format(
                'SELECT true FROM (VALUES (%s::bigint), (%s::bigint)) t(%I) WHERE NOT (%s)',
                id, id + 1, c.name, k.condition), path) IS NULL;
        EXCEPTION
            WHEN data_exception THEN NULL;
            WHEN OTHERS THEN CONTINUE;  -- Another obstacle reports a missing function or right.
        END;
        RETURN NEXT convert_problem('23514', pg_describe_object(k.tableoid, k.oid, 0), 'rejects the new IDs',
                                    'Drop it, or make it allow any positive bigint.');
    END LOOP;
END
$$;

CREATE FUNCTION snowflake_internal.convert_column_obstacles(request snowflake_internal.convert_request,
        may_scan boolean)
    RETURNS SETOF snowflake_internal.convert_problem LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    gets_ids CONSTANT boolean := bool_or(needs_default) FROM unnest(request.columns);
    c convert_column;
BEGIN
    FOREACH c IN ARRAY request.columns LOOP
        IF c.is_widened OR c.is_regenerated THEN RETURN QUERY SELECT * FROM convert_widening_obstacles(c); END IF;
        IF c.is_regenerated THEN
            RETURN QUERY SELECT * FROM convert_generated_obstacles(c, request, may_scan);
        ELSIF c.type IN ('smallint[]'::regtype, 'integer[]'::regtype) THEN
            RETURN NEXT convert_problem('42804', c.label, 'has type ' || c.type_name, 'Change its type to bigint[] yourself.');
        ELSIF gets_ids AND c.generated = '' AND c.type = ANY ('{smallint,integer,bigint}'::regtype[]) THEN
            RETURN QUERY SELECT * FROM convert_check_obstacles(c, request.path);
        END IF;
    END LOOP;
    RETURN QUERY SELECT * FROM convert_class_obstacles(request.columns);
    -- Among subpartitions of one level, those of past periods need no room.
    RETURN QUERY
    SELECT '23514', min(p.label), 'has no partition for the new IDs',
           'Add one, with bounds from snowflake_first_id(); a default partition does not count. Stop any tool that '
           'adds partitions by counting keys, such as pg_partman.'
    FROM unnest(request.columns) p, convert_has_room(p.relation, p.number, first_id(now())) has_room
    WHERE gets_ids AND NOT p.is_leaf AND has_room IS NOT NULL
    GROUP BY pg_partition_root(p.relation), p.name, (SELECT count(*) FROM pg_partition_ancestors(p.relation))
    HAVING NOT bool_or(has_room);
END
$$;
