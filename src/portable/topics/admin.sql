-- Setting the layout, the shard and the old keys, and moving the horizon.

CREATE FUNCTION snowflake_portable.record_layout(layout snowflake_portable.layout) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    layout.spellings := ARRAY(
        SELECT unnest(layout.spellings)
        UNION SELECT name FROM presets() WHERE (parse_layout(name)).printed = layout.printed ORDER BY 1);
    PERFORM write_record('recorded_layout', layout);
END $$;

-- A dump of the functions' schema alone has no records, so a comment there repeats how to read IDs.
CREATE FUNCTION snowflake_portable.copy_records_home() RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format('COMMENT ON DOMAIN %I.snowflake_layout IS %L', home_schema(), json_strip_nulls(json_build_object(
        'layout', (recorded_layout()).printed, 'old_keys', recorded_old_keys(), 'spread', show_shards(multirange(recorded_spread())))));
END $$;

CREATE FUNCTION snowflake_portable.require_old_keys_past(largest bigint, layout snowflake_portable.layout)
    RETURNS void LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
DECLARE
    present CONSTANT bigint := composed(clock_timestamp(), 0, 0, layout);
BEGIN
    IF largest >= present THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('old keys cannot reach %s', largest),
            DETAIL = format('New IDs start at %s, and would count as old.', present),
            HINT = 'Check the number and the clock, or choose a layout with an earlier epoch.';
    END IF;
END $$;

CREATE FUNCTION snowflake_portable.require_no_ids(layout snowflake_portable.layout) RETURNS void
    LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
BEGIN
    IF horizon_tick() > 0 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot change the layout to "%s"', layout.printed),
            DETAIL = 'This database has made IDs in another layout, and new ones could repeat them.',
            HINT = 'If you keep none of those IDs, call snowflake_reset_horizon() first.';
    END IF;
END $$;

CREATE FUNCTION @home@.snowflake_set_layout(layout @home@.snowflake_layout) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
DECLARE
    wanted CONSTANT snowflake_portable.layout := parse_layout(layout);
    ends_at CONSTANT timestamptz := time_at(wanted.epoch_ms + (last_tick(wanted) + 1) * wanted.tick_ms);
BEGIN
    PERFORM require_admin('snowflake_set_layout');
    IF clock_timestamp() < wanted.starts_at THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the layout''s epoch, %s, is in the future', wanted.starts_at),
            HINT = 'Choose an epoch in the past. The layout can still be used to decode.';
    ELSIF clock_timestamp() >= ends_at THEN
        RAISE sequence_generator_limit_exceeded USING
            MESSAGE = format('the layout''s time was used up at %s', ends_at),
            HINT = 'Choose a later epoch, a longer tick or more time bits. The layout can still be used to decode.';
    ELSIF composed(clock_timestamp(), 0, 0, wanted) <= largest_small_key(wanted) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the layout''s epoch, %s, is too recent', wanted.starts_at),
            DETAIL = format('Keys up to %s are taken for a sequence''s and have no time, and today''s IDs '
                            'would be among them.', largest_small_key(wanted)),
            HINT = 'Choose an epoch that is at least a day in the past.';
    ELSIF wanted.printed = (recorded_layout()).printed THEN
        RETURN;
    END IF;
    PERFORM require_old_keys_past(recorded_old_keys(), wanted);
    -- The first look keeps a refusal from stalling a busy database; the second shuts out a first ID.
    PERFORM require_no_ids(wanted);
    PERFORM stop_generators();
    PERFORM require_no_ids(wanted);
    -- A sequence that restarts gets a new file, so a rollback also undoes IDs of the new layout.
    ALTER SEQUENCE snowflake_portable.word RESTART;
    ALTER SEQUENCE snowflake_portable.horizon RESTART;
    PERFORM record_layout(wanted);
    PERFORM copy_records_home();
END $$;
REVOKE ALL ON FUNCTION @home@.snowflake_set_layout(@home@.snowflake_layout) FROM PUBLIC;

CREATE FUNCTION @home@.snowflake_set_shard(shard bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM require_admin('snowflake_set_shard');
    IF shard IS NOT NULL THEN
        PERFORM checked_shard(shard);
    END IF;
    IF NOT is_setting_empty() AND shard <> default_shard() THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('shard %s would not be used, as snowflake.shard_id is %s', shard, default_shard()),
            HINT = 'Reset that setting. If it is the server''s, run ALTER DATABASE ... SET snowflake.shard_id = '''', and reconnect.';
    END IF;
    PERFORM mark_sequences();
    -- A call that is planned during the commit must not see the old record beside the new sequence.
    IF shard <> recorded_shard() THEN
        PERFORM stop_generators();
    END IF;
    PERFORM record_shard(shard, origin());
END $$;
REVOKE ALL ON FUNCTION @home@.snowflake_set_shard(bigint) FROM PUBLIC;

CREATE FUNCTION @home@.snowflake_set_old_keys(largest bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    small CONSTANT bigint := largest_small_key(recorded_layout());
BEGIN
    PERFORM require_admin('snowflake_set_old_keys');
    PERFORM require_old_keys_past(largest, recorded_layout());
    IF recorded_spread() IS NOT NULL AND greatest(largest, small) <> greatest(recorded_old_keys(), small) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot change the bound on old keys from %s to %s',
                             greatest(recorded_old_keys(), small), greatest(largest, small)),
            DETAIL = 'Old keys are spread, so keys between the two would change their shard.',
            HINT = 'Keep the bound, or change it under the extension, which looks for such keys.';
    END IF;
    PERFORM write_record('recorded_old_keys', largest);
    PERFORM copy_records_home();
END $$;
REVOKE ALL ON FUNCTION @home@.snowflake_set_old_keys(bigint) FROM PUBLIC;

CREATE FUNCTION @home@.snowflake_advance(id bigint) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SECURITY DEFINER SET search_path FROM CURRENT SET datestyle = 'ISO' AS $$
DECLARE
    made_at timestamptz;
BEGIN
    PERFORM require_admin('snowflake_advance');
    PERFORM hold_records();
    made_at := time_at(ms_of(id, recorded_layout()));
    IF made_at > clock_timestamp() + interval '1 hour' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('ID %s is %s s ahead of the clock', id,
                             round((microseconds(made_at) - microseconds(clock_timestamp())) / 1000000, 3)),
            DETAIL = format('Its time is %s.', made_at),
            HINT = 'The limit is one hour. Check the clock, and that the ID has this database''s layout.';
    END IF;
    PERFORM pool_advance(ms_of(id, recorded_layout()));
    PERFORM pass_tick(id >> (recorded_layout()).low_bits);
END $$;
REVOKE ALL ON FUNCTION @home@.snowflake_advance(bigint) FROM PUBLIC;

CREATE FUNCTION @home@.snowflake_reset_horizon() RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM require_admin('snowflake_reset_horizon');
    PERFORM stop_generators();
    ALTER SEQUENCE snowflake_portable.horizon RESTART;
    PERFORM setval('snowflake_portable.word', (greatest(clock_tick(), 0) << 21) | 1048576);
END $$;
REVOKE ALL ON FUNCTION @home@.snowflake_reset_horizon() FROM PUBLIC;
