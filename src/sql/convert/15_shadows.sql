-- Widening online. Beside each narrow column goes a bigint shadow, which a trigger keeps current
-- and the back-fill brings up to date. A check that the two are equal, validated before the swap,
-- is what proves that nothing is lost: whatever goes wrong with the trigger or the back-fill ends
-- in an error. A second check spares SET NOT NULL its scan.
--
-- The phases up to `index` list only what the catalog shows to be missing. A `fill` step gives the
-- first arguments of snowflake_convert_fill.

-- BEFORE triggers fire in the order of their names, and this one has to see the final row.
CREATE FUNCTION @extschema@.snowflake_convert_mirror_name(shadow name) RETURNS name
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN '~' || shadow::text;
COMMENT ON FUNCTION @extschema@.snowflake_convert_mirror_name(name)
    IS 'internal: the name of the trigger that keeps a shadow column';

CREATE FUNCTION @extschema@.snowflake_convert_shadow_steps(
        columns @extschema@.snowflake_convert_column[])
    RETURNS SETOF @extschema@.snowflake_convert_step LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 50
BEGIN ATOMIC
    WITH shadowed AS MATERIALIZED (
        SELECT c.*, coalesce(pg_partition_root(c.relation), c.relation) AS root, m.name AS mirror,
               (SELECT tgenabled FROM pg_trigger WHERE (tgrelid, tgname) = (c.relation, m.name))
                   AS mirror_state
        FROM @extschema@.snowflake_convert_details(columns) c,
             @extschema@.snowflake_convert_mirror_name(c.shadow) m(name)
        WHERE c.is_widened
    ), checks AS MATERIALIZED (
        SELECT c.relation, c.root, c.name, c.number, k.name AS check_name, k.condition,
               (SELECT convalidated FROM pg_constraint
                WHERE (conrelid, conname) = (c.relation, k.name::name)
                  -- Another column may have been given the name of the one that was proven.
                  AND (c.number = ANY (conkey) OR k.name LIKE '%given')) AS is_valid
        FROM shadowed c, LATERAL (
            SELECT c.shadow || '_equal', format('%I IS NOT DISTINCT FROM %I', c.shadow, c.name)
            UNION ALL
            SELECT c.shadow || '_given', format('%I IS NOT NULL', c.shadow) WHERE c.is_required)
            k(name, condition)
        WHERE c.is_leaf)
    SELECT s.phase, s.place, c.root::text, s.statement, ARRAY[c.root]
    FROM shadowed c, LATERAL (VALUES
        ('shadow', 0, NOT c.has_shadow AND NOT c.is_inherited,
         format('ALTER TABLE %s ADD COLUMN %I bigint', c.relation, c.shadow)),
        ('shadow', 1, c.mirror_state IS NULL AND NOT c.is_inherited,
         format('CREATE TRIGGER %I BEFORE INSERT OR UPDATE ON %s FOR EACH ROW '
                'WHEN (new.%I IS DISTINCT FROM new.%I) EXECUTE FUNCTION %s', c.mirror, c.relation,
                c.shadow, c.name, '@extschema@.snowflake_convert_mirror()'::regprocedure)),
        ('shadow', 2, c.mirror_state IS DISTINCT FROM 'A',
         format('ALTER TABLE ONLY %s ENABLE ALWAYS TRIGGER %I', c.relation, c.mirror)),
        ('swap', 1, NOT c.is_inherited, format('ALTER TABLE %s DROP COLUMN %I', c.relation, c.name)),
        ('swap', 2, NOT c.is_inherited,
         format('ALTER TABLE %s RENAME COLUMN %I TO %I', c.relation, c.shadow, c.name)),
        ('constraints', 1, c.is_leaf,
         format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', c.relation, c.shadow || '_given')))
        s(phase, place, is_needed, statement)
    WHERE s.is_needed
    UNION ALL
    SELECT 'shadow', 3, root::text,
           format('ALTER TABLE %s ADD CONSTRAINT %I CHECK (%s) NOT VALID', relation, check_name,
                  condition), ARRAY[root]
    FROM checks WHERE is_valid IS NULL
    UNION ALL
    SELECT s.phase, 0, k.relation::text, s.statement, ARRAY[k.relation]
    FROM (SELECT relation, array_agg(DISTINCT name) AS names,
                 string_agg(format('VALIDATE CONSTRAINT %I', check_name), ', ' ORDER BY check_name)
                     AS clauses
          FROM checks WHERE is_valid IS NOT TRUE GROUP BY relation) k,
    LATERAL (VALUES ('fill', format('%L::pg_catalog.regclass, %L::pg_catalog.name[], %L::pg_catalog.name[]',
                                    k.relation, k.names, ARRAY(
                                        SELECT @extschema@.snowflake_convert_shadow(n) FROM unnest(k.names) n))),
                    ('verify', format('ALTER TABLE %s %s', k.relation, k.clauses))) s(phase, statement)
    UNION ALL
    -- Statistics go with the shadow, so that no query is ever planned without them.
    SELECT DISTINCT 'sample', 0, root::text, format('ANALYZE %s', root), ARRAY[root] FROM shadowed
    UNION ALL
    SELECT 'swap', 0, s.sequence::text,
           format('ALTER SEQUENCE %s OWNED BY %s.%I', s.sequence, c.relation, c.shadow),
           ARRAY[s.sequence]
    FROM shadowed c, @extschema@.snowflake_convert_sequences(c.relation::oid, c.number) s
    WHERE NOT s.is_identity;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_shadow_steps(
        @extschema@.snowflake_convert_column[])
    IS 'internal: the steps that widen columns online';

-- Dropping a shadow column takes its checks and indexes along.
CREATE FUNCTION @extschema@.snowflake_convert_undoing(columns @extschema@.snowflake_convert_column[])
    RETURNS TABLE (relation regclass, statements text[])
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT c.relation, array_agg(s.statement ORDER BY s.place, c.number)
    FROM @extschema@.snowflake_convert_details(columns) c, LATERAL (VALUES
        (0, format('DROP TRIGGER IF EXISTS %I ON %s',
                   @extschema@.snowflake_convert_mirror_name(c.shadow), c.relation)),
        (1, format('ALTER TABLE %s DROP COLUMN IF EXISTS %I', c.relation, c.shadow)))
        s(place, statement)
    WHERE c.has_shadow AND NOT c.is_inherited GROUP BY c.relation ORDER BY c.relation::text;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_undoing(@extschema@.snowflake_convert_column[])
    IS 'internal: for each table, what takes an unfinished online conversion out';
