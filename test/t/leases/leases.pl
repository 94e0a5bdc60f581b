# Leases on a healthy registry: who gets a shard, and when.
use strict;
use warnings;
use Leases qw(create_registry leasing_from);
use Server;
use Test::More;

my $next = 'SELECT snowflake_nextval()';
my $on_time = 'SELECT snowflake_timestamp(snowflake_nextval()) <= clock_timestamp()';
my $registry = create_registry();
my @leasing = leasing_from($registry);

my $one = Server->create('one', conf => \@leasing, clock => '+0');
is($one->sql($on_time), 't', 'a first call waits for the first lease');
is( $registry->sql(
		q{SELECT shard, holder LIKE 'one (%', span_end > now() + '29 s', abs(extract(epoch FROM clock_offset)) < 5
		  FROM leases}),
	'5|t|t|t', 'the registry shows it');
is($one->sql('SELECT leased_until > now() FROM snowflake_stats'), 't', 'so do the statistics');
like($one->checked('lease'), qr/^ok: shards leased: 1/, 'and the check');
like($one->complaint('SELECT snowflake_nextval(6)'), qr/55S03: shard 6 is not leased/, 'no other shard issues');
like($one->complaint(q{SELECT snowflake_advance(snowflake_first_id(now() + '10 min'))}),
	qr/22023.*lease_period/s, 'snowflake_advance stays within reach of a lease');

my $clone = Server->create('clone', copy_of => $one, clock => '+0');
$clone->set_clock('-3600');
like($clone->complaint($next), qr/55S03: shard 5 is leased to one /, 'a clone is refused');
like($clone->checked('lease'), qr/^error: .* leased to one /, 'and its check says why');

my $id = $one->next_id;
$one->crash;
cmp_ok($clone->first_id_after_refusals, '>', $id, 'after a crash, a successor with a slow clock is above');

$id = $clone->next_id;
$clone->stop;
is($registry->sql('SELECT count(*) FROM leases'), 0, 'a clean stop gives the shard back');
$one->start;
$one->issues_above($id, 'and the next holder is above');

$one->reconfigure(q{snowflake.shards = '0-7999'});
is($one->sql('SELECT count(snowflake_nextval(s)) FROM generate_series(0, 7999) s'),
	8000, 'a reload leases more shards');
$one->reconfigure(q{snowflake.shards = '8100-8102'}, 'snowflake.shard_id = auto');
$registry->wait_for('SELECT array_agg(shard) = ARRAY[8100] FROM leases');
pass('and gives back those that are not wanted');

my @auto = (@leasing, q{snowflake.shards = '8100-8101'}, 'snowflake.shard_id = auto');
my $two = Server->create('two', conf => \@auto);
my $three = Server->create('three', conf => [ @auto, 'snowflake.on_clock_rollback = error' ]);
is(join(q{,}, map { $_->sql('SELECT snowflake_shard(snowflake_nextval())') } $one, $two),
	'8100,8101', 'auto takes a free shard');
like($three->complaint($next), qr/55S03.*No shard in the list is free/s, 'or says that there is none');
$id = $two->next_id;
$two->stop;
cmp_ok($three->first_id_after_refusals, '>', $id, 'a shard is reused, without running ahead of the clock');
is($three->checked('shard_id'), 'ok: auto, now shard 8101', 'the check names it');
$three->stop;

$one->first_id_after_refusals;
$one->set_clock('+3600');
$registry->wait_for(q{SELECT clock_offset > '59 min' FROM leases});
like($one->complaint($next), qr/55S03.*clock is 3[56]\d\d\.\d+ s ahead of the registry/s,
	'a holder whose clock is far ahead issues nothing');
is($registry->sql(q{SELECT span_end < now() + '33 s' FROM leases}), 't', 'and does not drag its span along');
$one->set_clock('+0');
is($one->sql($on_time), 't', 'until the clock is corrected');

# An operator takes the shard from a holder that runs on.
my $revoke = 'SELECT "the registry".snowflake_revoke_lease(8100)';
$one->reconfigure('snowflake.shard_id = 8100');
$registry->wait_for('SELECT count(*) = 3 FROM leases');
$three->configure(q{snowflake.shards = '8100'}, 'snowflake.on_clock_rollback = continue');
$three->start;
like($three->complaint($next), qr/55S03.*leased to one /s, 'a holder that renews keeps its shard');
my $start = $registry->sql($revoke);
$one->wait_for('SELECT lease_losses = 1 FROM snowflake_stats WHERE shard = 8100');
like($one->complaint($next), qr/55S03/, 'until it is revoked');
is($one->complaint('SELECT snowflake_nextval(8101)'), q{}, 'which leaves it its others');
$id = $three->first_id_after_refusals;
is($three->sql("SELECT snowflake_timestamp($id) >= '$start' AND '$start' > now() + '10 s'"),
	't', 'the successor starts where its span ended');
$three->stop;
$one->wait_for(q{SELECT detail ~ 'was revoked. Give' FROM snowflake_check() WHERE name = 'lease'});
like($registry->complaint($revoke), qr/55000: shard 8100 is not leased/, 'it does not get the shard back');
$one->restart;
cmp_ok($one->first_id_after_refusals, '>', $id, 'until it is restarted');

my $worker = ($one->processes('lease worker'))[0];
is(PostgreSQL::Test::Utils::slurp_file("/proc/$worker/maps") =~ /libcurl/ ? 1 : 0,
	$registry->{etcd} ? 1 : 0, 'only a worker that uses etcd loads libcurl');

$one->sql('CREATE ROLE app');
like($one->complaint('SET ROLE app; SHOW snowflake.registry'), qr/42501/, 'ordinary roles cannot read the address');
like($one->sql('SET ROLE pg_monitor; SHOW snowflake.registry'), qr/^(host=|etcd:)/, 'though pg_monitor can');

done_testing();
1;
