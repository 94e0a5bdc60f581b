-- The end of a first install.
DO $$
BEGIN
    IF (recorded_layout()).printed IS NULL THEN
        PERFORM record_layout(parse_layout('default'));
        EXECUTE format('CREATE OPERATOR %1$I.= (FUNCTION = same_layout, LEFTARG = %2$s, RIGHTARG = %2$s);'
                       'CREATE OPERATOR %1$I.<> (FUNCTION = other_layout, LEFTARG = %2$s, RIGHTARG = %2$s)',
                       home_schema(), format('%I.snowflake_layout', home_schema()));
    END IF;
END $$;
