# A PostgreSQL registry that is promoted, with its old primary gone or still running.
use strict;
use warnings;
use IPC::Run;
use Leases qw(create_registry leasing_from start_issuing never_overlap);
use Server;
use Test::More;

my $short = 'snowflake.lease_period = 3s';
my $warns = q{SELECT status = 'warning' AND detail ~ 'both can grant' FROM snowflake_check() WHERE name = 'lease'};
my $registry = create_registry(conf => [$short], clock => '+0');
my $one = Server->create('one', conf => [ leasing_from($registry), $short ]);
$one->next_id;
like($one->checked('lease'), qr/^ok/, 'a registry with no standby cannot split');

my $backup = IPC::Run::start([ qw(pg_basebackup --max-rate=32k --checkpoint=fast -D), $registry->basedir . '/slow',
		'-d', $registry->connstr('postgres') . ' application_name=pg_basebackup' ]);
$registry->wait_for('SELECT count(*) = 2 FROM pg_stat_replication');
$one->restart;
like($one->next_id, qr/^\d+$/, 'a backup is no standby');
$backup->kill_kill;

my $spare = $registry->standby('spare', clock => '+0');
$registry->wait_for(q{SELECT count(*) = 1 FROM pg_stat_replication WHERE application_name = 'spare'});
$one->restart;
like($one->complaint('SELECT snowflake_nextval()'), qr/55S03.*both can grant.*registry_may_split/s,
	'with an asynchronous one, no lease is taken');
$one->reconfigure('snowflake.registry_may_split = on');
$one->first_id_after_refusals;
$one->wait_for($warns);
pass('until the operator accepts that, and then its holders warn');
is($spare->sql('SELECT shard FROM leases'), 5, 'the standby shows the leases');

# The split, under synchronous replication. Each side has a holder that knows only that side.
$registry->reconfigure(q{synchronous_standby_names = 'spare'});
$one->wait_for(q{SELECT status = 'ok' FROM snowflake_check() WHERE name = 'lease'});
pass('with a synchronous one, they do not');
my $stop_one = start_issuing($one);
$spare->promote;
my $two = Server->create('two', conf => [ leasing_from($spare), $short, 'snowflake.registry_may_split = on' ]);
my $stop_two = start_issuing($two);
$registry->wait_for(
	q{SELECT bool_or(pg_cancel_backend(pid)) FROM pg_stat_activity WHERE wait_event = 'SyncRep'}) for 1 .. 2;
$two->wait_for('SELECT count(*) > 1000 FROM issued');
$_->() for $stop_one, $stop_two;
like($one->complaint('SELECT snowflake_nextval()'), qr/55S03/, q{the old primary's holder stops});
ok($one->log_contains(qr/standby may not have the grant/), 'and takes no grant whose wait was cancelled');
never_overlap('a split gives no duplicate', $one, $two);
$two->stop;
$registry->crash;
$one->restart;
like($one->checked('lease'), qr/^error: shards leased: 0/, 'a server that starts while the registry is down has no lease');
$one->stop;

# The next standby misses the grant of shard 6, to a holder that asks for a long period.
my $last = $spare->standby('last', clock => '+0');
$two->configure(leasing_from($spare, $last));
$two->start;
$two->next_id;
$spare->wait_for_catchup($last, 'replay', $spare->lsn('flush'));
$last->stop;
$one->configure(leasing_from($spare), 'snowflake.shard_id = 6', 'snowflake.lease_period = 10min');
$one->start;
$one->next_id;
$spare->crash;
my $end = $one->sql('SELECT snowflake_first_id(leased_until) FROM snowflake_stats');
$last->set_clock('+50m');
$last->start;
$last->promote;
$two->wait_for_log(qr/the clock of the registry is (299\d|300\d) s ahead/);
$last->set_clock('+0');
my $three = Server->create('three', conf => [ leasing_from($last), $short, 'snowflake.shard_id = 6' ]);
cmp_ok($three->first_id_after_refusals, '>=', $end, 'a promoted registry grants above what it may have lost');
is($last->sql(q{SELECT max(span_start) BETWEEN now() - interval '1 min' AND now() + '1 min' FROM leases}),
	't', 'and set no fence while its clock was 50 minutes ahead');
$two->wait_for(q{SELECT detail !~ 'unreachable' AND status <> 'error' FROM snowflake_check() WHERE name = 'lease'});
is($two->sql(q{SELECT snowflake_timestamp(snowflake_nextval()) < now() + '1 min'}),
	't', 'its other holders go on, near the right time');

# The schema's owner renames it, and plants a function under the old name.
my $position = -s $three->logfile;
$last->sql(
	q{BEGIN; ALTER SCHEMA "the registry" RENAME TO moved; CREATE SCHEMA "the registry";
	  GRANT USAGE ON SCHEMA "the registry" TO leaser;
	  CREATE FUNCTION "the registry".snowflake_lease(uuid, text, bigint, int4multirange, boolean, bigint, bigint, bigint)
	  RETURNS integer IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RAISE ''the twin was called''; END'; COMMIT});
$three->wait_for_log(qr/reached the registry again/, $position);
ok(!$three->log_contains(qr/twin was called/), 'a worker follows a renamed schema, and calls no twin');

done_testing();
