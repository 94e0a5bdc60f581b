# shellcheck shell=bash disable=SC2154 # scripts/demo sets the variables
# The portable edition, as an ordinary role on a stock server. It needs no compiler.
# Builds: nothing
say "Starting a server, with an ordinary role that owns a database"
start_server demo 5432
psql -Xq -c 'CREATE ROLE app LOGIN' -c 'CREATE DATABASE app OWNER app'
export PGUSER=app PGDATABASE=app
say "psql -1 -f src/portable/snowflake.sql"
psql -Xq -v ON_ERROR_STOP=1 -1 -f "$source_copy/src/portable/snowflake.sql"
run portable.sql
