# A move of leased shards, there and back, with a failover in between.
use strict;
use warnings;
use Leases qw(create_registry leasing_from);
use Move;
use Server;
use Test::More;

my $registry = create_registry(conf => ['snowflake.lease_period = 5s']);
Move::skip_without_row_filters($registry);
my @leasing = (conf => [ leasing_from($registry), 'snowflake.lease_period = 5s' ]);
my $one = Move::server(one => '0-7', @leasing);
my $two = Move::server(two => '8', @leasing);
$one->first_id_after_refusals;
Move::fill($one);
my $move = Move->new($one, $two);
my $application = Move::application(application => $one, $two);
my $standby = $two->standby('standby');
my $stop_writers = Move::start_writers($application);

my %obstacles = ('snowflake.shard_id = auto' => 'snowflake.shard_id = 8');
$obstacles{'allow_alter_system = off'} = 'allow_alter_system = on' if $two->pg_version >= 17;
for my $setting (sort keys %obstacles)
{
	$two->reconfigure($setting);
	like($move->attempt('move'), qr/55000.*must change the target's snowflake.shards/, "the move does not start with $setting");
	$two->reconfigure($obstacles{$setting});
}

$move->run(qw(move finish));
Move::await_writes($application, 'done');
$registry->wait_for(q{SELECT string_agg(left(holder, 3), ' ' ORDER BY shard) = 'one one one one two two two two two' FROM leases});
is(join(q{ }, map { $_->sql('SHOW snowflake.shards') } $one, $two), '0-3 4-8', 'the lists and the leases have followed');

$two->stop;
$standby->promote;
$application->sql(sprintf q{UPDATE servers SET conninfo = '%s' WHERE name = 'two'}, Move::address($standby));
my ($statement) = $standby->checked('moves') =~ /^error: .* Run (ALTER SYSTEM.*) and reload/;
is($statement, q{ALTER SYSTEM SET snowflake.shards = '4-8'}, 'the check tells a standby its new list');
$standby->sql("$statement; SELECT pg_reload_conf()");
$standby->wait_for(q{SELECT snowflake_shards() = '{[4,9)}'});
Move::await_writes($application, 'done');

$move->back->with(source => $standby)->run(qw(move finish));
Move::await_writes($application, 'done');
is($stop_writers->(), q{}, 'the application ran throughout');
$one->wait_for(q{SELECT snowflake_shards() = '{[0,8)}'});
is($standby->sql('SELECT count(*) FROM photos'), 0, 'the shards have left the promoted server');
Move::audit($application, 'the ledger agrees');

done_testing();
