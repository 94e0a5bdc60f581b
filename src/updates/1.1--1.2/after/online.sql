-- An online conversion of 1.1 that has not swapped has changed no column of the user's.
SELECT snowflake_internal.drop_shadows(relation) FROM (SELECT DISTINCT relation FROM snowflake_internal.shadows()) s;
