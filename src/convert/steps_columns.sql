-- The steps that widen the columns, and give the keys the generator.

CREATE FUNCTION snowflake_internal.convert_can_set_expression() RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
RETURN current_setting('server_version_num'::text)::integer >= 170000;

-- The server changes no type under a generated column. From version 17 such a column reads nothing for
-- a while. Before that it is dropped and added, which is an obstacle unless it is last anyway.
CREATE FUNCTION snowflake_internal.convert_regenerating_steps(c snowflake_internal.convert_column)
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql STABLE PARALLEL SAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    alter_column CONSTANT text := format('ALTER TABLE %s ALTER COLUMN %I ', c.relation, c.name);
    set_own CONSTANT text := format('ALTER TABLE ONLY %s ALTER COLUMN %I SET ', c.relation, c.name);
    depth CONSTANT integer := greatest(count(*), c.is_inherited::integer + 1) FROM pg_partition_ancestors(c.relation);
    a record;
    k record;
BEGIN
    SELECT attnotnull, attstattarget, attoptions, attacl INTO a FROM pg_attribute
    WHERE (attrelid, attnum) = (c.relation, c.number);
    IF NOT convert_can_set_expression() THEN
        IF NOT c.is_inherited THEN
            RETURN NEXT convert_step('strip', 2, format('ALTER TABLE %s DROP COLUMN %I', c.relation, c.name), c.relation);
        END IF;
        RETURN NEXT convert_step('columns', 0, set_own || 'STATISTICS ' || nullif(a.attstattarget, -1), c.relation);
        RETURN NEXT convert_step('columns', 0, set_own || convert_options(a.attoptions), c.relation);
        RETURN NEXT convert_comment('COLUMN ' || c.label, col_description(c.relation, c.number), c.relation);
        RETURN QUERY SELECT * FROM convert_grant_steps(c.relation, c.name, a.attacl);
    ELSIF NOT c.is_inherited THEN
        RETURN NEXT convert_step('rewrite', -1, alter_column || 'SET EXPRESSION AS (NULL)', c.relation);
        -- In one statement with the type, the server would rebuild the key's constraints twice, and fail.
        RETURN NEXT convert_step('rewrite', 3, format('%sSET EXPRESSION AS (%s)', alter_column, c.expression), c.relation);
    END IF;
    IF NOT a.attnotnull THEN RETURN; END IF;

    IF convert_can_set_expression() THEN
        RETURN NEXT convert_step('strip', 2 + depth, alter_column || 'DROP NOT NULL', c.relation);
    END IF;
    -- From version 18 it has a name. A partition's is made first if that differs from its parent's.
    SELECT oid, conname, conislocal INTO k FROM pg_constraint
    WHERE (conrelid, contype, conkey) = (c.relation, 'n', ARRAY[c.number]);
    IF NOT FOUND THEN
        RETURN NEXT convert_step('columns', -depth, alter_column || 'SET NOT NULL', c.relation);
    ELSIF k.conislocal OR NOT EXISTS (SELECT FROM pg_inherits JOIN pg_constraint ON conrelid = inhparent
                                      WHERE (inhrelid, conname) = (c.relation, k.conname)) THEN
        RETURN NEXT convert_step('columns', -depth, format('ALTER TABLE %s ADD CONSTRAINT %I %s', c.relation,
                                 k.conname, pg_get_constraintdef(k.oid)), c.relation);
    END IF;
    RETURN NEXT convert_comment(format('CONSTRAINT %s ON %s', quote_ident(k.conname), c.relation),
                                obj_description(k.oid, 'pg_constraint'), c.relation);
END
$$;

-- A column's part of the one statement that rewrites its table.
CREATE FUNCTION snowflake_internal.convert_clause(c snowflake_internal.convert_column) RETURNS text
    LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
BEGIN
    IF NOT c.is_regenerated OR convert_can_set_expression() THEN
        RETURN CASE WHEN c.is_widened THEN format('ALTER COLUMN %I TYPE bigint', c.name) END;
    END IF;
    RETURN format('ADD COLUMN %I %s%s GENERATED ALWAYS AS (%s) STORED', c.name,
                  CASE WHEN c.is_widened THEN 'bigint' ELSE c.type_name END,
                  (SELECT ' COLLATE ' || attcollation::regcollation FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
                   WHERE (attrelid, attnum) = (c.relation, c.number) AND attcollation <> typcollation),
                  c.expression);
END
$$;

CREATE FUNCTION snowflake_internal.convert_rewriting_steps(columns snowflake_internal.convert_column[])
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql STABLE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    t record;
BEGIN
    FOR t IN SELECT c.relation, array_agg(c.number) AS numbers,
                    CASE WHEN bool_or(c.is_inherited) THEN 2 WHEN bool_or(c.is_key) THEN 0 ELSE 1 END AS place,
                    string_agg(convert_clause(c), ', ' ORDER BY c.is_regenerated, c.number)
                        FILTER (WHERE NOT c.is_inherited) AS clauses
             FROM unnest(columns) c WHERE c.is_widened OR c.is_regenerated GROUP BY c.relation LOOP
        -- The server makes the foreign keys anew, and for that locks their other ends.
        RETURN NEXT convert_step('rewrite', t.place, format('ALTER TABLE %s ', t.relation) || t.clauses,
            VARIADIC t.relation || ARRAY(
                SELECT other::regclass FROM depending_on('pg_class', t.relation) d,
                       unnest((SELECT ARRAY[conrelid, confrelid] FROM pg_constraint
                               WHERE (tableoid, oid, contype) = (d.catalog, d.id, 'f'))) other
                WHERE d.used_part = ANY (t.numbers) AND has_any_column_privilege(other, 'REFERENCES')));
        -- Citus refuses that after other work on the coordinator's shards.
        IF coalesce(pg_partition_root(t.relation), t.relation) = t.relation AND NOT is_citus_table(t.relation) THEN
            RETURN NEXT convert_step('analyze', 0, format('ANALYZE %s', t.relation), t.relation);
        END IF;
    END LOOP;
END
$$;

CREATE FUNCTION snowflake_internal.convert_key_steps(c snowflake_internal.convert_column, new_default text)
    RETURNS SETOF snowflake_internal.convert_step LANGUAGE plpgsql STABLE PARALLEL UNSAFE
    SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    member record;
BEGIN
    IF c.needs_default THEN
        -- From version 17, a partition's identity comes and goes with its parent's.
        FOR member IN SELECT t.oid::regclass AS relation, attnum
                      FROM convert_family(c.relation) f JOIN pg_class t ON t.oid = f
                      JOIN pg_attribute ON (attrelid, attname) = (f, c.name)
                      WHERE attidentity <> ''
                        AND NOT (relispartition AND current_setting('server_version_num')::integer >= 170000) LOOP
            RETURN NEXT convert_step('strip', 2,
                format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', member.relation, c.name),
                VARIADIC member.relation || ARRAY(SELECT convert_sequences(member.relation, member.attnum)));
        END LOOP;
        RETURN NEXT convert_step('default', 0,
            format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', c.relation, c.name, new_default), c.relation);
    END IF;
    -- Frameworks set the sequence to the largest key after they load fixtures. Altering it also clears its
    -- log_cnt, which convert_findings relies on.
    RETURN QUERY
    SELECT 'default'::convert_phase, 1, format('ALTER SEQUENCE %s AS bigint MAXVALUE 9223372036854775807', s.sequence),
           ARRAY[s.sequence]
    FROM convert_owned_sequences(c.relation, c.number) s
    WHERE NOT s.is_identity AND NOT convert_is_distributed(s.sequence)
      AND (SELECT c.needs_default OR seqmax < 9223372036854775807 FROM pg_sequence WHERE seqrelid = s.sequence);
END
$$;
