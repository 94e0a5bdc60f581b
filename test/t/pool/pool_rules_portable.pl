# pool_rules.pl, on the portable edition.
# Needs: pgbouncer
use strict;
use warnings;
use Pool qw(run_on_portable);

run_on_portable('pool_rules.pl');
