# shellcheck shell=bash disable=SC2154 # scripts/test-packages sets the variables
# The portable edition's one file, copied alone out of the clone, as an ordinary role.
mkdir "$sandbox/portable"
cp "$sandbox/clone/src/portable/snowflake.sql" "$sandbox/portable"
psql -Xq -c 'CREATE ROLE portable LOGIN' -c 'CREATE DATABASE portable OWNER portable'
psql -Xq -v ON_ERROR_STOP=1 -U portable -d portable -1 -f "$sandbox/portable/snowflake.sql" \
  -f "$source_copy/scripts/demo-sql/portable.sql" >"$sandbox/job"
grep -qE '^ +200000$' "$sandbox/job" || die "the main job went wrong in the portable edition"
pass "the main job runs from the portable edition's file"
