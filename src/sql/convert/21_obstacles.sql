-- An obstacle is a SQLSTATE, an object, what is wrong with it, and the way forward.

CREATE FUNCTION @extschema@.snowflake_convert_key_obstacles(
        columns @extschema@.snowflake_convert_column[], shard bigint)
    RETURNS TABLE (code text, object text, problem text, remedy text)
    LANGUAGE sql VOLATILE PARALLEL UNSAFE ROWS 1
BEGIN ATOMIC
    WITH keys AS MATERIALIZED (
        SELECT * FROM @extschema@.snowflake_convert_details(columns) WHERE is_key
    ), new_keys(list) AS MATERIALIZED (
        SELECT @extschema@.snowflake_convert_new_keys(columns)
    ), shards(count, setting) AS (
        SELECT least(l.shards, 65536), current_setting('snowflake.shard_id', true)
        FROM @extschema@.snowflake_layout_info(@extschema@.snowflake_current_layout()) l)
    SELECT o.code, k.label, o.problem, o.remedy FROM keys k, LATERAL (VALUES
        (k.type NOT IN ('smallint'::regtype, 'integer'::regtype, 'bigint'::regtype), '42804',
         format('has type %s', k.type_name), 'Change its type to bigint first.'),
        (k.generated <> '', '0A000', 'is a generated column',
         'Run ALTER TABLE ... DROP EXPRESSION on it first.'),
        (k.is_inherited, '0A000', 'is inherited', 'Convert the parent table.'))
        o(applies, code, problem, remedy)
    WHERE o.applies
    UNION ALL
    SELECT '22003', format('shard %s', shard), 'is out of range',
           format('Use a shard from 0 to %s.', count - 1)
    FROM shards WHERE shard NOT BETWEEN 0 AND count - 1
    UNION ALL
    SELECT '22003', 'snowflake.shard_id', format('is %s, which is out of range', setting),
           format('Set it to a shard from 0 to %s.', count - 1)
    FROM shards, new_keys
    WHERE shard IS NULL AND cardinality(list) > 0
      AND substring(setting, '^\s*(-?\d+)\s*$')::numeric NOT BETWEEN 0 AND count - 1
    UNION ALL
    SELECT c.code, c.label, c.problem, c.remedy
    FROM new_keys, @extschema@.snowflake_convert_clearances(list) c WHERE c.code IS NOT NULL
    UNION ALL
    -- Dropping an identity drops its sequence.
    SELECT '0A000', pg_describe_object(d.catalog, d.id, d.part),
           format('depends on the sequence of the identity column %s', k.label),
           'Drop it, convert, and create it again, all in one transaction.'
    FROM keys k, @extschema@.snowflake_convert_sequences(k.relation::oid, k.number) s,
         @extschema@.snowflake_convert_depending_on('pg_class'::regclass, s.sequence::oid) d
    WHERE s.is_identity;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_key_obstacles(
        @extschema@.snowflake_convert_column[], bigint)
    IS 'internal: what keeps the keys from taking the generator';

-- Whether a table that is partitioned by range on the column has a partition for an ID.
CREATE FUNCTION @extschema@.snowflake_convert_has_room(relation regclass, number smallint, id bigint)
    RETURNS boolean LANGUAGE sql STABLE STRICT PARALLEL SAFE
BEGIN ATOMIC
    SELECT p.partdefid <> 0 OR EXISTS (
        SELECT FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid,
             regexp_match(pg_get_expr(c.relpartbound, c.oid),
                          '^FOR VALUES FROM \(''?(-?\w+).*\) TO \(''?(-?\w+)') bound
        WHERE i.inhparent = relation
          AND CASE bound[1] WHEN 'MINVALUE' THEN true ELSE bound[1]::numeric <= id END
          AND CASE bound[2] WHEN 'MAXVALUE' THEN true ELSE bound[2]::numeric > id END)
    FROM pg_partitioned_table p WHERE (p.partrelid, p.partstrat, p.partattrs[0]) = (relation, 'r', number);
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_has_room(regclass, smallint, bigint)
    IS 'internal: whether a range partition takes an ID, or null if the column is no range key';

CREATE FUNCTION @extschema@.snowflake_convert_column_obstacles(
        columns @extschema@.snowflake_convert_column[], online boolean)
    RETURNS TABLE (code text, object text, problem text, remedy text)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    WITH linked AS MATERIALIZED (
        SELECT c.*, @extschema@.snowflake_first_id(now()) AS id,
               (SELECT cardinality(@extschema@.snowflake_convert_new_keys(columns)) > 0)
                   AS gets_ids
        FROM @extschema@.snowflake_convert_details(columns) c)
    SELECT o.code, c.label, o.problem, o.remedy
    FROM linked c, LATERAL (
        SELECT t.relkind, t.reloftype, a.attinhcount, a.attislocal, y.typcategory
        FROM pg_attribute a JOIN pg_class t ON t.oid = a.attrelid JOIN pg_type y ON y.oid = a.atttypid
        WHERE (a.attrelid, a.attnum) = (c.relation, c.number) OFFSET 0) a,
    LATERAL (VALUES
        (EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.objsubid, d.refobjid, d.deptype)
                 = ('pg_class'::regclass, c.relation, c.number, c.relation, 'i') OFFSET 0),
         '0A000', 'is a partition key, whose type cannot change',
         'Create a table with a bigint key and the same partitions, and copy the rows into it.'),
        (c.is_widened AND NOT c.is_key AND c.type NOT IN ('smallint'::regtype, 'integer'::regtype),
         '0A000', format('has type %s', c.type_name), 'Change its type to bigint first.'),
        (a.attinhcount > 1 OR c.is_replaced AND NOT online AND c.is_inherited AND a.attislocal,
         '0A000', 'is defined in more than one table that it inherits or belongs to',
         'Detach it with ALTER TABLE ... NO INHERIT, widen it, and attach it again afterwards.'),
        (a.relkind = 'f' OR a.reloftype <> 0, '0A000', 'takes its type from elsewhere',
         'Change the type in its composite type or on its foreign server, and then here.'),
        (c.is_replaced AND EXISTS (
             SELECT FROM pg_seclabel WHERE (classoid, objoid, objsubid)
                 = ('pg_class'::regclass, c.relation, c.number)),
         '0A000', 'has a security label', 'Remove the label, convert, and put it back.'),
        (c.has_shadow AND NOT online AND NOT c.is_inherited, '55000', 'is being converted online',
         'Run the rest of snowflake_convert_online(), or take it out with undo => true.'))
        o(applies, code, problem, remedy)
    WHERE (c.is_widened OR c.is_replaced) AND o.applies
    UNION ALL
    SELECT '42804', label, format('has type %s', type_name), 'Change its type to bigint[] yourself.'
    FROM linked WHERE type IN ('smallint[]'::regtype, 'integer[]'::regtype) AND NOT is_replaced
    UNION ALL
    -- Among subpartitions, those of past periods need no room.
    SELECT '23514', min(r.label) FILTER (WHERE NOT r.has_room), 'has no partition for the new IDs',
           'Add one, with bounds from snowflake_first_id(), or a default partition.'
    FROM (SELECT c.*, @extschema@.snowflake_convert_has_room(c.relation, c.number, c.id) AS has_room
          FROM linked c WHERE c.gets_ids AND NOT c.is_leaf AND c.type = 'bigint'::regtype OFFSET 0) r
    GROUP BY pg_partition_root(r.relation), r.name, r.depth HAVING NOT bool_or(r.has_room)
    UNION ALL
    SELECT '23514', pg_describe_object('pg_constraint'::regclass, k.oid, 0), 'turns down the new IDs',
           'Drop it, or make it allow any positive bigint.'
    FROM linked c, LATERAL (
        SELECT oid FROM pg_constraint
        WHERE (conrelid, contype, conkey, coninhcount) = (c.relation, 'c', ARRAY[c.number], 0)
        OFFSET 0) k
    WHERE c.gets_ids AND c.generated = ''
      AND c.type IN ('smallint'::regtype, 'integer'::regtype, 'bigint'::regtype)
      AND @extschema@.snowflake_convert_refuses(k.oid, c.name, c.id)
    UNION ALL
    SELECT '0A000', format('index %s', x.indexrelid::regclass),
           format('uses the operator class %s, which does not take bigint', x.opcname),
           'Drop it, convert, and create it again with a class for bigint.'
    FROM linked c, LATERAL (
        SELECT i.indexrelid, o.opcname
        FROM pg_index i, unnest(i.indkey::smallint[], i.indclass::oid[]) k(number, class)
        JOIN pg_opclass o ON o.oid = k.class
        WHERE (i.indrelid, k.number, o.opcintype) = (c.relation, c.number, c.type)
          AND NOT (o.opcdefault AND EXISTS (
              SELECT FROM pg_opclass w WHERE (w.opcmethod, w.opcintype) = (o.opcmethod, 'bigint'::regtype)
                                         AND w.opcdefault))
        OFFSET 0) x
    WHERE c.is_widened;
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_column_obstacles(
        @extschema@.snowflake_convert_column[], boolean)
    IS 'internal: what keeps columns from being widened, or from taking the new IDs';

CREATE FUNCTION @extschema@.snowflake_convert_object_obstacles(
        columns @extschema@.snowflake_convert_column[])
    RETURNS TABLE (code text, object text, problem text, remedy text)
    LANGUAGE sql STABLE STRICT PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    WITH objects AS MATERIALIZED (
        SELECT * FROM @extschema@.snowflake_convert_objects(columns)
    ), needs(label, owner, schema) AS (
        SELECT pg_describe_object('pg_class'::regclass, r.id, 0), c.relowner,
               CASE WHEN r.creates THEN c.relnamespace END
        FROM (SELECT relation::oid, false FROM unnest(columns) WHERE is_key OR is_widened
              UNION
              SELECT relation, kind IN ('view', 'index') FROM objects WHERE fate = 'carried') r(id, creates),
             LATERAL (SELECT relowner, relnamespace FROM pg_class WHERE oid = r.id OFFSET 0) c
        UNION
        SELECT o.label, x.* FROM objects o, LATERAL (
            SELECT stxowner, stxnamespace FROM pg_statistic_ext WHERE o.kind = 'statistics' AND oid = o.id
            UNION ALL
            SELECT owner, NULL FROM @extschema@.snowflake_convert_published(o.id)
            WHERE o.kind = 'publication' OFFSET 0) x
        WHERE o.fate = 'carried')
    SELECT '42501', label, format('is owned by %s', owner::regrole),
           'Run the conversion as a role that has the rights of every owner.'
    FROM needs WHERE NOT pg_has_role(owner, 'USAGE')
    UNION ALL
    SELECT '42501', format('schema %s', schema::regnamespace),
           format('does not let %s create objects', owner::regrole), 'Grant CREATE on it.'
    FROM needs WHERE NOT has_schema_privilege(owner, schema, 'CREATE') AND pg_has_role(owner, 'USAGE')
                 AND NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)
    UNION ALL
    SELECT '42501', o.label, format('references %s, on which you lack REFERENCES', k.target),
           'Have that granted, or run the conversion as its owner.'
    FROM objects o, LATERAL (SELECT confrelid::regclass, confkey FROM pg_constraint
                             WHERE oid = o.id AND conparentid = 0 OFFSET 0) k(target, numbers)
    WHERE o.kind = 'foreign key' AND EXISTS (
        SELECT FROM unnest(k.numbers) n WHERE NOT has_column_privilege(k.target, n, 'REFERENCES'))
    UNION ALL
    SELECT '42501', format('table %s', k.confrelid::regclass),
           'forces row security on its owner, so the foreign keys to it could not be validated',
           'Run the conversion as a role with BYPASSRLS.'
    FROM objects o, LATERAL (SELECT confrelid FROM pg_constraint WHERE oid = o.id OFFSET 0) k
    WHERE o.kind = 'foreign key' AND row_security_active(k.confrelid)
      AND (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = k.confrelid)
    UNION ALL
    SELECT '0A000', label, format('depends on %s', used),
           'Drop it, convert, and create it again, all in one transaction.'
    FROM objects WHERE fate = 'stuck'
    UNION ALL
    SELECT '0A000', o.label, v.problem, 'Drop it, convert, and create it again.'
    FROM objects o, LATERAL (
        SELECT 'has a security label' FROM pg_seclabel
        WHERE (classoid, objoid) = ('pg_class'::regclass, o.id)
        UNION ALL
        SELECT 'belongs to an extension' FROM pg_depend
        WHERE (classid, objid, deptype) = ('pg_class'::regclass, o.id, 'e')
        UNION ALL
        SELECT 'is a temporary view of another connection' FROM pg_class
        WHERE oid = o.id AND pg_is_other_temp_schema(relnamespace)
        UNION ALL
        SELECT 'is in a cycle of views' WHERE o.depth >= 1000 OFFSET 0) v(problem)
    WHERE o.kind = 'view';
END;
COMMENT ON FUNCTION @extschema@.snowflake_convert_object_obstacles(
        @extschema@.snowflake_convert_column[])
    IS 'internal: what cannot be carried over, or not with the caller''s rights';
