# No two nodes of a Citus cluster make IDs on one shard: not for their own clients, and not when a
# group id is used again.
use strict;
use warnings;
use Citus qw(create_node add_nodes);
use Test::More;

my $coordinator = create_node('coordinator');
my ($first, $second) = map { create_node($_) } qw(first second);
my $not_owned = qr/55S03: shard \d+ is not owned.*HINT: .*snowflake.shards/s;
my $taken = qr/55S03: shard 1 is not owned.*earlier worker \(node 2, .*HINT: .*without a group id/s;
my $own_shard = 'SELECT snowflake_shard(snowflake_id())';

sub address { my ($node) = @_; return q{'127.0.0.1', } . $node->port }
sub remove { my ($node) = @_; return $coordinator->sql('SELECT citus_remove_node(' . address($node) . ')') }

sub add_as
{
	my ($node, $group) = @_;
	$node->sql('CREATE EXTENSION IF NOT EXISTS citus');
	return $coordinator->sql('SELECT citus_add_node(' . address($node) . ", groupid => $group)");
}

add_nodes('postgres', $coordinator);
$coordinator->sql(q{CREATE EXTENSION snowflake; SELECT snowflake_set_layout('default')});
my $session = $coordinator->session;
is($session->query('SELECT snowflake_shard(snowflake_id(7))'), 7, 'a coordinator that is alone may name any shard');
add_nodes('postgres', $coordinator, $first, $second);
is($session->query('SELECT snowflake_shards()'), '{[0,1)}', 'until it has a worker');
$session->quit;

$session = $first->session;
$coordinator->stop;
like($first->complaint($own_shard), qr/55000: could not confirm that shard 1 .*citus_set_coordinator_host/s,
	'a worker\'s first ID needs the coordinator');
like($session->query(q{SELECT status FROM snowflake_check() WHERE detail ~ 'confirm that shard 1'}), qr/error/, 'its check says so');
my $try = q{DO $$ BEGIN PERFORM snowflake_id(); EXCEPTION WHEN SQLSTATE '55000' THEN END $$};
$session->query($try);
$coordinator->start;
is($session->query("BEGIN; $own_shard; ROLLBACK"), 1, 'a connection asks again');
$session->quit;
$coordinator->stop;
$first->restart;
is($first->sql($own_shard), 1, 'later IDs do not, even after a rollback and a restart');
$coordinator->start;

$coordinator->sql('CREATE ROLE application');
is($second->sql("SET ROLE application; $own_shard"), 2, 'the first ID takes no special rights');

my @nodes = ($coordinator, $first, $second);
for my $group (0 .. 2)
{
	my $node = $nodes[$group];
	is($node->sql("SELECT snowflake_shard(snowflake_id($group)), snowflake_shards()"),
		"$group|{[$group," . ($group + 1) . ')}', 'a client of the ' . $node->name . ' may name its group id');
	like($node->complaint($_), $not_owned, "but not run $_")
	  for 'SELECT snowflake_id(7)', 'SELECT snowflake_nextval_batch(1, 7)',
	  'SET snowflake.shard_id = ' . ($group + 1) % 3 . "; $own_shard";
}
$coordinator->reconfigure('snowflake.shard_id = 1');
like($coordinator->complaint($own_shard), $not_owned, 'nor may a configuration file name a worker\'s');
$coordinator->reconfigure('snowflake.shard_id = auto');

my $standby = $first->standby('standby', conf => ["listen_addresses = '127.0.0.1'"]);
$first->stop;
$standby->promote;
$coordinator->sql('SELECT citus_update_node(2, ' . address($standby) . ')');
$standby->sql(q{UPDATE pg_dist_node_metadata SET metadata = metadata - 'snowflake_group_1'});
is($standby->sql($own_shard), 1, 'a standby that takes over keeps the shard, even if it has to ask');

remove($standby);
is($standby->sql($own_shard), 1, 'a removed worker is not told, and goes on');
my $heir = create_node('heir', clock => '-60');
add_as($heir, 1);
like($heir->complaint($own_shard), $taken, 'so another with its group id is refused');
like($coordinator->sql(q{SELECT result FROM run_command_on_workers('SELECT snowflake_id()') WHERE NOT success}),
	qr/\A[^\n]*shard 1 is not owned[^\n]*\z/, 'also in work that Citus sends');
like($coordinator->sql(q{SELECT detail FROM snowflake_check_cluster() WHERE status = 'error'}),
	qr/shard 1 is not owned/, 'which the check finds');
$standby->stop;
like($heir->complaint($own_shard), $taken, 'and once the old one has stopped, since the clocks may differ');
remove($heir);
add_nodes('postgres', $coordinator, $heir);
is($heir->sql($own_shard), 3, 'the hint\'s way gives it a shard');

$first->start;
add_as($first, 1);
like($first->complaint($own_shard), $taken, 'a copy of the old worker is another node too');
remove($first);

# citus_finish_pg_upgrade() sets both sequences back to the largest ids in use.
my $late = create_node('late');
$coordinator->sql(q{SELECT setval('pg_dist_node_nodeid_seq', 2, false), setval('pg_dist_groupid_seq', 1, false)});
add_nodes('postgres', $coordinator, $late);
like($late->complaint($own_shard), $taken, 'and so is one to which Citus gives both ids again');

done_testing();
