# docs/citus.md on a real cluster.
use strict;
use warnings;
use Citus qw(create_cluster);
use Manual qw(check_examples);
use Test::More;

my ($coordinator) = create_cluster();
check_examples($coordinator, 'postgres', 'docs/citus.md');

like($coordinator->complaint($_), qr/(IMMUTABLE|STABLE) functions/, "Citus refuses $_")
  for 'INSERT INTO events (tenant) VALUES (1) RETURNING snowflake_timestamp(id)',
  'DELETE FROM events WHERE snowflake_timestamp(id) < now()';

done_testing();
