# The faults of client_processes.pl, on the portable edition.
# Needs: cmake python3-psycopg
# Npm: test/clients
use strict;
use warnings;
use Carp;
use Driver;    # now, or the INIT blocks of the test library would not run

local $ENV{SNOWFLAKE_EDITION} = 'portable';
do "$ENV{SOURCE_DIR}/test/t/clients/client_processes.pl" // croak $@ || $!;
