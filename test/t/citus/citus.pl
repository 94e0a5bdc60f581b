# Shards under Citus: a coordinator and two workers with one configuration, and then a third.
use strict;
use warnings;
use Citus qw(create_node add_nodes create_cluster);
use Leases qw(create_registry leasing_from);
use Test::More;

my ($coordinator, @workers) = create_cluster();
note $coordinator->sql('SELECT citus_version()');
$coordinator->sql(
	q{CREATE TABLE source (tenant int); SELECT create_distributed_table('source', 'tenant');
	  INSERT INTO source SELECT generate_series(1, 100000);
	  CREATE TABLE target (tenant int, id bigint DEFAULT snowflake_nextval());
	  SELECT create_distributed_table('target', 'tenant')});

my $copy = 'INSERT INTO target (tenant) SELECT tenant FROM source';
my $refused = qr/55S03: shard \d+ is not owned.*HINT: +Set snowflake.shard_id = auto/s;

# The count of distinct IDs that the statements leave, and their shards.
sub outcome
{
	my ($sql) = @_;
	return $coordinator->sql(
		"TRUNCATE target; $sql;
		 SELECT count(DISTINCT id), array_agg(DISTINCT snowflake_shard(id)) FROM (SELECT id FROM target OFFSET 0) t");
}

sub faults
{
	my ($node) = @_;
	return $coordinator->sql(
		"SELECT name, status, detail FROM snowflake_check_cluster() WHERE status <> 'ok'"
		  . ($node ? " AND node = '$node'" : q{}));
}

is(outcome($copy), '100000|{1,2}', 'auto gives each worker its own shard');
is(outcome('INSERT INTO target (tenant) VALUES (1), (2)'), '2|{0}', 'and the coordinator');
is(outcome(q{COPY target (tenant) FROM PROGRAM 'seq 3'}), '3|{0}', 'also in COPY');
is($workers[1]->sql('INSERT INTO target (tenant) VALUES (1) RETURNING snowflake_shard(id, \'default\')'),
	2, 'and for a query that a worker takes');
is( $coordinator->sql(
		'ALTER TABLE source ADD id bigint DEFAULT snowflake_id(); SELECT count(DISTINCT id) FROM source'),
	100_000, 'ADD COLUMN gives each row its own ID');
is(faults(), q{}, 'the cluster passes its check');
is($coordinator->sql('SELECT count(*), count(DISTINCT node) FROM snowflake_check_cluster()'),
	'29|4', 'which has the checks of each node and those across them');

like($coordinator->complaint('INSERT INTO target SELECT tenant, snowflake_nextval(tenant % 16) FROM source'),
	$refused, 'a shard from an expression is refused on a worker');
like(
	$coordinator->complaint("SET citus.propagate_set_commands = local; BEGIN; $copy; SET LOCAL snowflake.shard_id = 7; $copy"),
	$refused, 'so is one from SET LOCAL');
like($coordinator->sql(q{SELECT result FROM run_command_on_workers('SELECT snowflake_nextval_batch(1, 7)')}),
	qr/\A(.*is not owned.*\n?){2}\z/, 'and one in a command');
# Citus 13.2 passes it on, and refuses it on a worker. 13.0 does neither.
$coordinator->sql('ALTER DATABASE postgres SET snowflake.shard_id = 7');
my @unreached = grep { $_->sql('SHOW snowflake.shard_id') ne '7' } @workers;
$_->sql('ALTER DATABASE postgres SET snowflake.shard_id = 7') for @unreached;
like($coordinator->complaint($copy), $refused, 'and from ALTER DATABASE');
like(faults('cluster'), qr/^shards\|error\|\S+ and \S+ and \S+ claim shard 7;/, 'which the check finds');
$_->sql('ALTER DATABASE postgres RESET snowflake.shard_id') for $coordinator, @unreached;

$coordinator->sql('ALTER TABLE target ALTER id SET DEFAULT snowflake_nextval(1341)');
like($coordinator->complaint($copy), $refused, 'and from the default');
like(faults('cluster'), qr/^defaults\|error\|public.target.id names shard 1341/, 'which the check finds');
$coordinator->reconfigure(q{snowflake.shards = '0, 1341'});
is(outcome('INSERT INTO target (tenant) VALUES (1)'), '1|{1341}', 'the coordinator may name a shard of its list');
$coordinator->reconfigure(q{snowflake.shards = ''});
$coordinator->sql('ALTER TABLE target ALTER id SET DEFAULT snowflake_nextval()');

$workers[$_]->reconfigure("snowflake.shard_id = '4${_}0-4${_}3'") for 0, 1;
like($coordinator->complaint($copy), $refused, 'and from a range');
$workers[$_]->reconfigure("snowflake.shards = '4${_}0-4${_}3'") for 0, 1;
like(outcome($copy), qr/^100000\|\{400(?:,40[1-3])*,410(?:,41[1-3])*\}/, 'a range that is in the list is the worker\'s own');
$workers[1]->reconfigure(q{snowflake.shards = '403-413'}, q{snowflake.shard_id = '403-413'});
like(faults(), qr/^shards\|error\|\S+ and \S+ claim shard 403;/, 'the check finds ranges that overlap');
$_->reconfigure(q{snowflake.shards = ''}) for @workers;

$workers[$_]->reconfigure('snowflake.shard_id = ' . (10 + $_)) for 0, 1;
like($coordinator->complaint($copy), $refused, 'and from the configuration file');
$workers[$_]->reconfigure("snowflake.shards = '1$_, 2$_'") for 0, 1;
is(outcome($copy), '100000|{10,11}', 'with a list, a configured shard is the worker\'s own');
is( outcome(
		q{INSERT INTO target SELECT tenant, snowflake_nextval(current_setting('snowflake.shard_id')::int + 10) FROM source}),
	'100000|{20,21}', 'and so is any other in it');
$workers[1]->reconfigure(q{snowflake.shards = '10-30'});
like(faults(), qr/\Ashards\|error\|\S+ and \S+ claim 2 shards from 10 to 20;[^\n]*\z/, 'the check finds lists that overlap');
$_->reconfigure(q{snowflake.shards = ''}, 'snowflake.shard_id = auto') for @workers;

my $third = create_node('worker3', clock => '+0');
$third->sql('CREATE EXTENSION citus; CREATE EXTENSION snowflake');
like($third->complaint('SELECT snowflake_nextval()'), qr/55000.*Add this node/s,
	'a node that is in no cluster does not take the coordinator\'s shard');
my $session = $third->session;
$session->query('SELECT snowflake_nextval(9)');
add_nodes('postgres', $coordinator, $third);
is($session->query('SELECT snowflake_shard(snowflake_nextval())'), 3, 'a connection learns that its node was added');
$session->quit;

$coordinator->sql(
	'TRUNCATE target; ALTER TABLE target ADD PRIMARY KEY (tenant, id); ALTER TABLE source ADD PRIMARY KEY (tenant)');
my $rebalance = $coordinator->launch('SELECT rebalance_table_shards()');
my $complaints = q{};
Server::wait_until(
	'the new worker makes IDs',
	sub {
		$complaints .= $coordinator->complaint("$copy WHERE tenant <= 300");
		return $coordinator->sql('SELECT count(*) FROM target WHERE snowflake_shard(id) = 3');
	});
$rebalance->();
# Citus itself may fail an INSERT ... SELECT whose target moves.
unlike($complaints, qr/ERROR: +55/, 'no ID is refused during a rebalance');
is($coordinator->sql('SELECT count(*) - count(DISTINCT id), count(DISTINCT snowflake_shard(id)) FROM target'),
	'0|3', 'and none is a duplicate');

$third->set_clock('+30');
like(faults('cluster'), qr/\Aclocks\|warning\|\S+ is off by 00:00:(29|30)/, 'the check finds a clock that is off');
$third->set_clock('+0');
$third->sql(q{UPDATE pg_extension SET extversion = '1.0' WHERE extname = 'snowflake'});
like(faults(), qr/^node\|error\|run ALTER EXTENSION.*^versions\|error\|.*"1\.0" on/ms, 'and an older version');
$third->sql(q{UPDATE pg_extension SET extversion = '1.3' WHERE extname = 'snowflake'});
$third->stop;
like(faults(), qr/^node\|error\|.*connect.*^shards\|warning/ms, 'and a node that is down');
$third->start;

my $registry = create_registry();
for my $node ($coordinator, @workers, $third)
{
	$node->configure(leasing_from($registry), "shared_preload_libraries = 'citus, snowflake'", "snowflake.shards = '100-199'");
	$node->restart;
}
like(outcome($copy), qr/^100000\|\{1\d\d,1\d\d,1\d\d\}/, 'a leased shard is the worker\'s own');
is(faults('cluster'), q{}, 'and the check goes by the leases');

done_testing();
