# docs/citus.md on a real cluster.
use strict;
use warnings;
use Citus qw(create_cluster);
use Manual qw(check_examples example);
use Test::More;

my ($configuration, $list) = map { example('docs/citus.md', $_) } qw(configuration list);
my ($coordinator) = create_cluster(conf => [$configuration]);
$coordinator->reconfigure($list =~ s/\n//r);
check_examples($coordinator, 'postgres', 'docs/citus.md');

like($coordinator->complaint($_), qr/(IMMUTABLE|STABLE) functions/, "Citus refuses $_")
  for 'INSERT INTO events (tenant) VALUES (1) RETURNING snowflake_timestamp(id)',
  'DELETE FROM events WHERE snowflake_timestamp(id) < now()';

is($coordinator->complaint('ALTER FUNCTION public.snowflake_recorded_layout() DEPENDS ON EXTENSION snowflake'),
	q{}, 'preloaded, the library skips a dump\'s statement on a new connection');

done_testing();
