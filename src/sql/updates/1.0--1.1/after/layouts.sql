CREATE CAST (text AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;
CREATE CAST (varchar AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;
