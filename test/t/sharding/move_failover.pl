# The manual's move with leased shards, and with a failover of the source after the seal.
use strict;
use warnings;
use Leases qw(create_registry leasing_from);
use Move;
use Server;
use Test::More;

my $registry = create_registry(conf => ['snowflake.lease_period = 5s']);
plan skip_all => 'a row filter needs PostgreSQL 15' if $registry->pg_version < 15;
my @leasing = (conf => [ leasing_from($registry), 'snowflake.lease_period = 5s' ]);
my $one = Move::server(one => '0-7', @leasing);
my $two = Move::server(two => '8', @leasing);
$one->first_id_after_refusals;
my $move = Move->new(source => $one, target => $two);
my $application = $move->application('application');
my $standby = $two->standby('standby');
my $stop_writers = Move::start_writers($application);

Move::await_writes($application, 'done');
$move->steps(qw(Check Copy Seal Wait Compare), 'Hand over', 'Remove');
Move::await_writes($application, 'done');
is($registry->sql(q{SELECT string_agg(left(holder, 3), ' ' ORDER BY shard) FROM leases}),
	'one one one one two two two two two', 'the leases have moved');

$standby->reconfigure(q{snowflake.shards = '4-8'});
my $back = $move->back;
$back->steps(qw(Check Copy Seal Wait));
$two->crash;
$standby->promote;
$application->sql(sprintf q{UPDATE servers SET conninfo = '%s' WHERE name = 'second'}, Move::address($standby));
like($standby->complaint('UPDATE users SET name = name'), qr/55S03.*is sealed/, 'the promoted standby has the seal');
Move::await_writes($application, 'refused');

$back->{source} = $standby;
like(($back->attempt('Wait'))[1], qr/no rows/, 'without the slot, the wait fails and does not hang');
$back->steps('After a crash or a failover', 'Seal', 'Compare', 'Hand over', 'Remove');
Move::await_writes($application, 'done');
is($stop_writers->(), q{}, 'the application ran throughout');
is($standby->sql('SELECT count(*) FROM photos'), 0, 'the shards have left the promoted server');
Move::audit($application, 'first second first', 'the ledger agrees');

done_testing();
