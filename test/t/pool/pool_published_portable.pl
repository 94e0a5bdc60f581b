# pool_published.pl, on the portable edition.
use strict;
use warnings;
use Pool qw(run_on_portable);

run_on_portable('pool_published.pl');
