-- Version 1.1 widened a column through a bigint shadow, which a trigger kept equal to it. The update
-- takes those out, but a dump can still bring them.

CREATE FUNCTION snowflake_internal.shadows() RETURNS TABLE (relation regclass, trigger name, shadow name)
    LANGUAGE sql STABLE PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
    SELECT tgrelid::regclass, tgname, substr(tgname, 2)::name FROM pg_trigger
    WHERE tgname ~ '^~snowflake_new_[0-9a-f]{8}$' AND tgparentid = 0
$$;

-- A shadow's checks and indexes go with it.
CREATE FUNCTION snowflake_internal.drop_shadows(relation regclass) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, snowflake_internal, pg_temp
AS $$
DECLARE
    s record;
BEGIN
    PERFORM take_locks(ARRAY[relation]);
    FOR s IN SELECT * FROM shadows() each WHERE each.relation = drop_shadows.relation LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', s.trigger, relation);
        EXECUTE format('ALTER TABLE %s DROP COLUMN IF EXISTS %I', relation, s.shadow);
    END LOOP;
END
$$;

-- Until then, the shadow's check would refuse every write without this. A shadow is named for the
-- hash of its column's name.
CREATE FUNCTION @extschema@.snowflake_convert_mirror() RETURNS trigger
    LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN jsonb_populate_record(NEW, (
        SELECT jsonb_object_agg(substr(TG_NAME, 2), value) FROM jsonb_each(to_jsonb(NEW))
        WHERE left(encode(sha256(textsend(key)), 'hex'), 8) = right(TG_NAME, 8)));
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_convert_mirror()
    IS 'internal: for a dump that was made during an online conversion of version 1.1';
