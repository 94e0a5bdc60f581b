# The faults of client_servers.pl, on the portable edition, and with the newest Python, psycopg and libpq.
# Needs: cmake pgbouncer
# Conda: psycopg>=3.2 psycopg-c libpq>=17
# Npm: test/clients
# Suite: counterparts
use strict;
use warnings;
use Carp;
use Driver;    # now, or the INIT blocks of the test library would not run
use Test::More;

plan skip_all => 'it takes micromamba and conda-forge' if !$ENV{CONDA_TOOLS};
local @ENV{qw(SNOWFLAKE_EDITION SNOWFLAKE_PYTHON)} = ('portable', "$ENV{CONDA_TOOLS}/bin/python");
do "$ENV{SOURCE_DIR}/test/t/clients/client_servers.pl" // croak $@ || $!;
