-- IDs as base32, base62 and UUIDs.

-- What comes along when text is copied from a page or a file.
CREATE FUNCTION snowflake_portable.trimmed(typed text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN regexp_replace(typed COLLATE "C",
        replace('^@+|@+$', '@', E'[[:space:]\\u00a0\\u202f\\u2009\\u200b\\u200e\\u3000\\ufeff]'), '', 'g');

CREATE FUNCTION snowflake_portable.digits_of(id bigint, alphabet text, width integer) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    base CONSTANT integer := length(alphabet);
    digits text := '';
BEGIN
    id := checked_id(id, 9223372036854775807);
    FOR place IN 1..width LOOP
        digits := substr(alphabet, (id % base)::integer + 1, 1) || digits;
        id := id / base;
    END LOOP;
    RETURN digits;
END $$;

CREATE FUNCTION snowflake_portable.read_digits(typed text, alphabet text, width integer, remedy text)
    RETURNS bigint LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    base CONSTANT integer := length(alphabet);
    digits text COLLATE "C";
    id numeric := 0;
BEGIN
    IF octet_length(typed) > 1024 THEN
        RAISE invalid_text_representation USING HINT = remedy,
            MESSAGE = format('invalid base%s ID of %s bytes', base, octet_length(typed));
    END IF;
    digits := trimmed(typed);
    IF base = 32 THEN
        digits := translate(upper(digits), 'ILO-', '110');
    END IF;
    IF ltrim(digits, alphabet) = '' THEN
        FOR place IN 1..length(digits) LOOP
            id := id * base + strpos(alphabet, substr(digits, place, 1)) - 1;
        END LOOP;
        IF id > 9223372036854775807 THEN
            RAISE numeric_value_out_of_range USING HINT = remedy,
                MESSAGE = format('base%s value "%s" is too large for an ID', base, typed);
        ELSIF length(digits) BETWEEN 1 AND width THEN
            RETURN id;
        END IF;
    END IF;
    RAISE invalid_text_representation USING HINT = remedy,
        MESSAGE = format('invalid base%s ID: "%s"', base, typed);
END $$;

CREATE FUNCTION snowflake_portable.uuid_of(id bigint, layout snowflake_portable.layout) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
DECLARE
    ms CONSTANT bigint := ms_of(id, layout);
BEGIN
    IF ms >> 48 <> 0 THEN
        RAISE datetime_field_overflow USING HINT = 'A UUIDv7 holds times from 1970 to the year 10889.',
            MESSAGE = format('the time of ID %s, %s, does not fit a UUID', id, time_at(ms));
    END IF;
    RETURN (lpad(to_hex(ms), 12, '0') || '7000'
           || to_hex((1::bigint << 63) | (id & ((1::bigint << layout.low_bits) - 1))))::uuid;
END $$;

CREATE FUNCTION snowflake_portable.read_uuid(given uuid, layout snowflake_portable.layout) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
DECLARE
    hex CONSTANT text := replace(given::text, '-', '');
    ms CONSTANT bigint := ('x' || left(hex, 12))::bit(48)::bigint;
    tick CONSTANT bigint := (ms - layout.epoch_ms) / layout.tick_ms;
    id CONSTANT bigint := (tick << layout.low_bits)
                          | (('x' || right(hex, 16))::bit(64)::bigint & ((1::bigint << layout.low_bits) - 1));
BEGIN
    -- The way back checks the version, the variant and every unused bit at once.
    IF tick BETWEEN 0 AND layout.last_tick AND layout.epoch_ms + tick * layout.tick_ms = ms THEN
        IF uuid_of(id, layout) = given THEN
            RETURN id;
        END IF;
    END IF;
    RAISE invalid_text_representation USING MESSAGE = format('no ID maps to UUID %s', given),
        HINT = 'Use a UUID that snowflake_to_uuid() made, with the same layout.';
END $$;

CREATE FUNCTION @home@.snowflake_to_base32(id bigint) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN digits_of(id, '0123456789ABCDEFGHJKMNPQRSTVWXYZ', 13);
CREATE FUNCTION @home@.snowflake_from_base32(base32 text) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN read_digits(base32 COLLATE "C", '0123456789ABCDEFGHJKMNPQRSTVWXYZ', 13,
                       'Use 1 to 13 characters of 0-9 and A-Z without U, up to 7ZZZZZZZZZZZZ.');

CREATE FUNCTION @home@.snowflake_to_base62(id bigint) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN digits_of(id, '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz', 11);
CREATE FUNCTION @home@.snowflake_from_base62(base62 text) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN read_digits(base62 COLLATE "C", '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz', 11,
                       'Use 1 to 11 characters of 0-9, A-Z and a-z, up to AzL8n0Y58m7.');

CREATE FUNCTION @home@.snowflake_to_uuid(id bigint) RETURNS uuid
    LANGUAGE sql STABLE PARALLEL SAFE RETURN uuid_of(id, recorded_layout());
CREATE FUNCTION @home@.snowflake_to_uuid(id bigint, layout @home@.snowflake_layout) RETURNS uuid
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN uuid_of(id, parse_layout(layout));

CREATE FUNCTION @home@.snowflake_from_uuid(uuid uuid) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE RETURN read_uuid(uuid, recorded_layout());
CREATE FUNCTION @home@.snowflake_from_uuid(uuid uuid, layout @home@.snowflake_layout) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN read_uuid(uuid, parse_layout(layout));
