-- What the file asks of the edition that it finds, and the rights that it leaves.

CREATE FUNCTION snowflake_portable.edition_version() RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE RETURN '@version@';

CREATE FUNCTION snowflake_portable.home_schema() RETURNS name
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT nspname FROM pg_proc p JOIN pg_type t ON t.oid = p.proargtypes[0]
                JOIN pg_namespace n ON n.oid = t.typnamespace
            WHERE p.oid = 'snowflake_portable.same_layout'::regproc);
END $$;

CREATE FUNCTION snowflake_portable.public_routines() RETURNS SETOF oid
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN QUERY
    SELECT routine::oid
    FROM unnest(ARRAY[@signatures@]) signature,
         to_regprocedure(format(signature, home_schema())) routine
    WHERE routine IS NOT NULL;
END $$;

CREATE FUNCTION snowflake_portable.has_operator(implementation regproc) RETURNS boolean
    LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN EXISTS (SELECT FROM pg_operator WHERE oprcode = implementation);
END $$;

-- Replaces one of the records.
CREATE FUNCTION snowflake_portable.write_record(name text, value anyelement) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION snowflake_portable.%I() RETURNS %s '
                   'LANGUAGE sql STABLE PARALLEL SAFE RETURN %L::%2$s', name, pg_typeof(value), value);
END $$;
REVOKE ALL ON FUNCTION snowflake_portable.write_record(text, anyelement) FROM PUBLIC;

-- A restore with --no-privileges leaves every function open to every role.
CREATE FUNCTION snowflake_portable.are_grants_lost() RETURNS boolean LANGUAGE sql STABLE
    RETURN has_function_privilege('public', 'snowflake_portable.write_record(text, anyelement)', 'EXECUTE');

-- The first step of each function that is by grant. The current user is then the edition's owner.
CREATE FUNCTION snowflake_portable.require_admin(caller text) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    IF are_grants_lost() AND NOT pg_has_role(
           coalesce(nullif(current_setting('role'), 'none'), session_user), current_user, 'MEMBER') THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for function %s', caller),
            HINT = 'The database was restored without its grants. Run snowflake.sql again, as their owner.';
    ELSIF pg_is_in_recovery() THEN
        RAISE read_only_sql_transaction USING MESSAGE = format('cannot execute %s() on a standby', caller),
            HINT = 'Call it on the primary.';
    ELSIF current_setting('transaction_read_only')::boolean THEN
        RAISE read_only_sql_transaction USING HINT = 'Call it in a read-write transaction.',
            MESSAGE = format('cannot execute %s() in a read-only transaction', caller);
    END IF;
END $$;

CREATE FUNCTION snowflake_portable.require_own_objects() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    foreign_one text := (
        SELECT min(oid::regprocedure::text) FROM pg_proc
        WHERE (oid IN (SELECT public_routines()) OR pronamespace = 'snowflake_portable'::regnamespace)
          AND pg_get_userbyid(proowner) <> current_user);
BEGIN
    IF foreign_one IS NOT NULL THEN
        RAISE insufficient_privilege USING MESSAGE = format('function %s belongs to another role', foreign_one),
            HINT = 'Drop or rename it, and run the file again.';
    ELSIF EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e'
                                          AND objid = 'snowflake_portable.word'::regclass) THEN
        RAISE feature_not_supported USING MESSAGE = 'this file cannot be the script of an extension',
            DETAIL = 'A dump would leave out the layout and the generator''s state.',
            HINT = 'Let the extension define a procedure that runs the file, as docs/portable.md shows for pg_tle.';
    END IF;
END $$;

-- Takes from everyone but the owner what they hold, which default privileges may have given them.
CREATE FUNCTION snowflake_portable.revoke_from_others(privileges text, object text, acl aclitem[]) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('REVOKE %s ON %s FROM %s CASCADE', privileges, object, array_to_string('PUBLIC'::text || ARRAY(
        SELECT DISTINCT grantee::regrole::text FROM aclexplode(acl)
        WHERE grantee <> 0 AND pg_get_userbyid(grantee) <> current_user), ', '));
END $$;

-- Any role may make and read IDs, and dump the database. The public routines in `granted` were
-- there before, and keep what they have.
CREATE FUNCTION snowflake_portable.settle_grants(granted oid[]) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    by_grant CONSTANT name[] := ARRAY[@by_grant@];
    internal CONSTANT oid := 'snowflake_portable'::regnamespace;
    object record;
BEGIN
    FOR object IN
        SELECT 'ROUTINE ' || oid::regprocedure AS name, proname, proacl FROM pg_proc
        WHERE (pronamespace = internal OR oid IN (SELECT public_routines())) AND oid <> ALL (granted)
    LOOP
        IF object.proname = ANY (by_grant) THEN
            PERFORM revoke_from_others('ALL', object.name, object.proacl);
        ELSE
            EXECUTE format('GRANT EXECUTE ON %s TO PUBLIC', object.name);
        END IF;
    END LOOP;
    PERFORM revoke_from_others(CASE relkind WHEN 'S' THEN 'USAGE, UPDATE' ELSE 'ALL' END, oid::regclass::text, relacl)
    FROM pg_class WHERE relnamespace = internal AND (relkind = 'S' OR relname = 'gate');
    PERFORM revoke_from_others('CREATE', 'SCHEMA snowflake_portable', nspacl) FROM pg_namespace WHERE oid = internal;
    GRANT USAGE ON SCHEMA snowflake_portable TO PUBLIC;
    GRANT SELECT ON ALL SEQUENCES IN SCHEMA snowflake_portable TO PUBLIC;
END $$;
