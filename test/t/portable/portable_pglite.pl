# The portable edition in PGlite.
# Suite: frameworks
# Npm: test/frameworks/pglite
use strict;
use warnings;
use IPC::Run;
use Test::More;

my $root = $ENV{SOURCE_DIR};
my $has_run = IPC::Run::run([ 'node', "$root/test/frameworks/pglite/steps.js", "$root/src/portable/snowflake.sql" ],
	'<', \undef, '>&', \my $output);
note $output;
my @results = $output =~ /^((?:not )?ok .*)/mg;
ok(/^ok/, s/^(not )?ok //r) for @results;
ok($has_run && @results == 4, 'all 4 steps have run') or diag substr $output, -2000;

done_testing();
