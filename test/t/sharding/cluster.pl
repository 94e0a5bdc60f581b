# The demo's cluster, and the checks that look at several servers.
use strict;
use warnings;
use Move;
use Server;
use Test::More;

my $even = Server->create('even', clock => '+0', conf => [q{snowflake.shards = '5-6'}]);
my $odd = Server->create('odd', conf => [q{snowflake.shards = '7'}]);
my $coordinator = Server->create('coordinator', conf => [q{snowflake.shards = '0-15'}]);

sub run_script
{
	my ($server, $name, @variables) = @_;
	return $server->command_ok(
		[ qw(psql -X -v ON_ERROR_STOP=1 -f), "$ENV{SOURCE_DIR}/scripts/demo-sql/$name", map { "-v$_" } @variables ],
		"$name runs on " . $server->name);
}

run_script($_, 'shard.sql') for $even, $odd;
$coordinator->sql('DROP EXTENSION snowflake');
run_script($coordinator, 'coordinator.sql', 'host=' . $even->host, 'even_port=' . $even->port,
	'odd_port=' . $odd->port);
run_script($coordinator, 'cluster.sql');
my $spread = 'SELECT count(*), array_agg(DISTINCT snowflake_shard(id) % 2) FROM photos';
is($even->sql($spread) . $odd->sql($spread), '10000|{0}10000|{1}', 'each server has its own shards');

my $id = $odd->sql('SELECT min(id) FROM photos');
my $plan = 'EXPLAIN (VERBOSE, COSTS OFF) SELECT * FROM photos WHERE';
is_deeply([ $coordinator->sql("$plan id = $id") =~ /Foreign Scan on public.(\w+)/g ],
	['photos_odd'], 'a look-up goes to one server');
like($coordinator->sql("$plan $_"), qr/Remote SQL: .*WHERE.*id >= /, "the bound of $_ is sent along")
  for q{id >= (SELECT snowflake_first_id(now()))},
  q{snowflake_between(id, '2026-01-01', '2027-01-01', 'default')};
is( $coordinator->sql(
		'BEGIN; SET LOCAL snowflake.shard_id = 3;
		 INSERT INTO photos (tenant) VALUES (3) RETURNING tableoid::regclass, snowflake_shard(id); COMMIT'),
	'photos_odd|3', "the coordinator's default routes under SET LOCAL");

sub peers
{
	my (@peers) = @_;
	return 'ARRAY[' . join(q{,}, map { '$$' . (ref $_ ? Move::address($_) : $_) . '$$' } @peers) . ']';
}

sub faults
{
	my ($role, @peers) = @_;
	return $even->sql("SET ROLE $role; SELECT node, name, status, detail FROM snowflake_check_cluster(" . peers(@peers)
		  . q{) WHERE status <> 'ok' AND (node = 'cluster' OR name = 'node')});
}

$_->sql('DROP TABLE photos') for $even, $odd;
my $standby = $odd->standby('standby');
is(faults(postgres => $even, $odd, $odd, $standby), q{}, 'a server that is named twice, or a standby, is no rival');
$standby->stop;
is($even->sql('SELECT count(DISTINCT node) FROM snowflake_check_cluster(' . peers($even, $odd) . ')'), 3, 'each has its rows');
like(faults(postgres => $coordinator), qr/^cluster\|shards\|error\|.* and this server claim 2 shards from 5 to 6/m, 'shards on two servers');
$even->set_clock('+600');
like(faults(postgres => $odd), qr/^cluster\|clocks\|warning\|.* is off by -00:(09:5|10:00)/m, 'clocks that are apart');
$even->set_clock('+0');

my $table = 'CREATE TABLE users (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), name text)';
$_->sql($table) for $even, $odd;
$odd->sql('CREATE DATABASE other');
my $other = Move::address($odd) =~ s/dbname=postgres/dbname=other/r;
like(faults(postgres => $other), qr{/other\|node\|error\|the extension is not installed}, 'a peer without the extension');
$odd->sql("CREATE EXTENSION snowflake; SELECT snowflake_set_layout('sonyflake'), snowflake_set_old_keys(100000000000000); $table", 'other');
is(join(q{ }, faults(postgres => $odd, $other) =~ /^cluster\|(\w+)\|error/mg), 'layouts old_keys',
	"other layouts and old keys; one server's databases may share a shard");
is($odd->sql(q{SELECT format('SELECT %s FROM snowflake_nextval(7) id', snowflake_shard_filter('id', $$7$$)) \gexec}, 'other'),
	't', 'the filter follows the layout');

sub move_faults
{
	my ($shards, $target) = @_;
	return $even->sql("SELECT detail FROM snowflake_check_move('$shards', '{users.id}', (" . peers($target)
		  . q{)[1], true) WHERE status = 'error'});
}

is(move_faults(6, $odd), q{}, 'nothing is in the way of a move');
like(move_faults(6, $other), qr/largest old key is 100000000000000.*target's layout is/s, 'but another layout and other old keys are');
like(move_faults(6, $even), qr/target is this database/, 'or the source as the target');
like(move_faults(6, $coordinator), qr/could not be checked: .*does not exist/, 'or a table that it lacks');
$odd->sql('INSERT INTO users VALUES ((1::bigint << 55) + (6 << 10)); ALTER TABLE users DROP name');
like(move_faults(6, $odd), qr/has other columns.*has rows of these shards/s, 'or has in another shape, or filled');
$even->sql(q{SELECT snowflake_set_pool('6')});
like(move_faults(6, $odd), qr/the pool has shards 6/, 'or a pool');
like($even->complaint(q{SELECT snowflake_seal('6', '{users.id}')}), qr/55000.*the pool has/, 'which cannot be sealed');
like(faults(postgres => $coordinator), qr/claim 2 shards/, 'a pooled shard is still claimed');
is($even->sql('SELECT snowflake_shards()'), '{[5,6)}', 'though the server makes no ID on it');

# Rows on the wrong server.
$odd->sql('CREATE ROLE watcher');
my $placement = q{SET ROLE watcher; SELECT detail FROM snowflake_check() WHERE name = 'placement'};
like($odd->sql($placement), qr/public.users.id \(shard 6\)/, "any role's check finds a row of another shard");
$odd->sql('SELECT snowflake_set_old_keys((1::bigint << 55) + 10000); INSERT INTO users SELECT snowflake_nextval(7) FROM generate_series(1, 20000)');
is($odd->sql($placement), q{}, 'but passes over an old key');
my $ahead = $odd->sql(q{INSERT INTO users VALUES (snowflake_compose(now() + '10 min', 9, 0)) RETURNING id});
like($odd->sql($placement), qr/\(shard 9\)/, 'it finds the newest row of a large table');
my $reads = q{SELECT pg_stat_get_xact_blocks_fetched('users'::regclass)};
cmp_ok(($odd->sql("BEGIN; $placement; $reads") =~ /(\d+)\z/)[0], '<', 20, 'and reads little of it');

like($odd->complaint('SET ROLE watcher; SELECT snowflake_advance_past()'), qr/42501/, 'advancing needs a grant');
is($odd->sql(q{CREATE TABLE empty (id bigint); SELECT snowflake_advance_past('{empty.id}') IS NULL}), 't', 'no keys advance nothing');
is($odd->sql('SELECT snowflake_advance_past()'), $ahead, 'the largest key of all ID columns is found');
cmp_ok($odd->sql('SELECT snowflake_nextval(7)'), '>', $ahead, 'and new IDs are above it');

# Credentials. The server's own account has a password file, and a way in that needs no password.
$odd->sql(q{CREATE ROLE monitor LOGIN PASSWORD 'sesame'});
unlink $odd->data_dir . '/pg_hba.conf';
$odd->append_conf('pg_hba.conf', "local all monitor scram-sha-256\nlocal all all trust");
$odd->reconfigure('# for pg_hba.conf');
my $passfile = $even->data_dir . '/pgpass';
$even->append_conf('pgpass', '*:*:*:monitor:sesame');
chmod 0600, $passfile;
{
	local $ENV{PGPASSFILE} = $passfile;
	$even->restart;
}
my $monitor = Move::address($odd) =~ s/user=postgres/user=monitor/r;
$even->sql('CREATE ROLE watcher');
like($even->complaint("SET ROLE watcher; SELECT $_"), qr/42501/, "without the grant: $_")
  for q{snowflake_check_cluster('{}')}, q{snowflake_internal.ask_peer('', NULL)};
$even->sql('GRANT EXECUTE ON FUNCTION snowflake_check_cluster(text[]) TO watcher');
unlike(faults(postgres => $monitor), qr/\|node\|/, "a superuser may use the server's password file");
unlike(faults(watcher => "$monitor password=sesame"), qr/\|node\|/, 'a granted role may use its own password');
like(faults(watcher => $monitor), qr/must give a password/, "but not the server's");
like(faults(watcher => "$monitor password=x passfile=$passfile"), qr/only a superuser may use the option "passfile"/, 'nor its files');
like(faults(watcher => Move::address($odd) . ' password=x'), qr/asked for no password/, 'nor the trust that it enjoys');

my ($socket, $port) = ($odd->host =~ s{/}{%2F}gr, $odd->port);
for my $slip ("$monitor password=secret", "${monitor}password=secret", "$monitor password=my secret",
	"$monitor application_name= password=secret", "postgresql://monitor:se\@secret\@$socket:$port/postgres",
	"postgresql://$socket:secret/postgres")
{
	my $rows = faults(postgres => $slip);
	ok($rows =~ /\|node\|error\|/ && $rows !~ /secret/, 'a row, and no password, for ' . $slip =~ s/\S*(tmp|port=)\S*\s?//gr) or diag $rows;
}

$odd->freeze;
like(faults(postgres => Move::address($odd) . ' connect_timeout=1'), qr/did not answer in time/, 'a frozen peer is a row');
like($even->complaint(q{SET statement_timeout = '200ms'; SELECT snowflake_check_cluster(} . peers($odd) . ')'),
	qr/57014/, 'and the wait for it can be cancelled');
$odd->thaw;

done_testing();
