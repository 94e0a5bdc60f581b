# The portable edition under tools that copy a part of one database into another.
use strict;
use warnings;
use Portable;
use Test::More;

my $server = Portable->create('main', conf => ['max_connections = 70']);

sub seed_of { my ($database) = @_; return join "\n", 'BEGIN;', $server->dump_of($database, '-a') =~ /^SELECT pg_catalog[.]setval.*/mg, "COMMIT;\n" }

sub definitions
{
	my (@names) = @_;
	return join q{}, map { $server->sql("SELECT pg_get_functiondef('snowflake_portable.$_'::regproc)") . ";\n" } @names;
}

sub checked
{
	my ($name, $database) = @_;
	return $server->sql("SELECT status || ': ' || detail FROM snowflake_check() WHERE name = '$name'", $database);
}

my $shard = 'SELECT snowflake_shard(snowflake_id())';
$server->install('live');
$server->sql('SELECT snowflake_set_shard(9)', 'live');
my $open = $server->session('live');
$open->query_safe($shard);
for my $copy ([ 'a schema diff', definitions(qw(recorded_shard recorded_origin)) ], [ 'a seed', seed_of('postgres') ])
{
	my ($name, $script) = @{$copy};
	$server->as(app => $script, 'live');
	is($server->sql($shard, 'live') . $open->query_safe($shard), 99, "a database keeps its shard after $name from another");
	like(checked('shard_id', 'live'), qr/^warning: .* keeps shard 9/, 'and the check says so');
	$server->sql('SELECT snowflake_set_shard(9)', 'live');
	is(checked('shard_id', 'live'), 'ok: shard 9', 'until the shard is set again');
}
$server->as(app => definitions('recorded_shard'), 'live');
like($server->complaint($shard, 'live'), qr/55000: .*shard is 5, and its data says 9.*snowflake_set_shard/s,
	'if it cannot tell which shard is its own, it refuses');
$server->sql('SELECT snowflake_set_shard(8)', 'live');
is($open->query_safe($shard), 8, 'until it is told');
$open->quit;
$server->sql('CREATE DATABASE for_tests OWNER app');
$server->sql($server->dump_of('postgres', '-s'), 'for_tests');
is($server->sql($shard, 'for_tests'), 5, 'a schema-only dump still brings the shard');
like(checked('shard_id', 'for_tests'), qr/^warning: .* is a copy/, 'as a copy');

$server->as(app => 'DROP OPERATOR = (snowflake_layout, snowflake_layout), <> (snowflake_layout, snowflake_layout)', 'live');
like(checked('edition', 'live'), qr/^warning: the operators .* missing/, 'the check finds that a tool has left out the operators');
is($server->as(app => Portable::script() . q{SELECT snowflake_current_layout() = 'default', snowflake_current_layout() <> 'default'}, 'live'),
	't|f', 'and the file puts them back');

$server->install('whole');
$server->as(app => q{SELECT snowflake_set_layout('twitter'); SELECT snowflake_set_old_keys(1e13::bigint);
	CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id(), other bigint DEFAULT snowflake_nextval());
	INSERT INTO photos DEFAULT VALUES}, 'whole');
for my $part ([ public_only => () ], [ no_comments => '--no-comments' ])
{
	my ($name, @options) = @{$part};
	$server->sql("CREATE DATABASE $name OWNER app");
	$server->psql($name, $server->dump_of('whole', qw(-n public), @options), on_error_stop => 0);
	like($server->run_file('snowflake.sql', $name, qw(-U app)), @options ? qr/\A[^\n]*WARNING.*without their layout/ : qr/\A\z/,
		"the file adopts what pg_dump -n public @options has brought");
}
like($server->complaint('INSERT INTO photos DEFAULT VALUES', 'public_only'), qr/55000: this database has no shard/, 'the shard is not among that');
is( $server->as(app => q{SELECT FROM snowflake_set_shard(6); INSERT INTO photos DEFAULT VALUES
		RETURNING id > (SELECT max(id) FROM photos), snowflake_current_layout() = 'twitter', snowflake_old_keys()}, 'public_only'),
	't|t|10000000000000', 'but the layout and the old keys are');

# With eight IDs a tick, most calls queue at the gate.
$server->sql(q{SELECT snowflake_set_layout('sequence=3'); CREATE TABLE taken (id bigint DEFAULT snowflake_id());
	INSERT INTO taken DEFAULT VALUES});
my $seed = seed_of('postgres');
# Extending a table takes a lock too, so these calls store nothing.
my $stop = $server->load(50, q{SET lock_timeout = '1ms'; SELECT snowflake_id();});
my $goal = $server->sql(q{SELECT snowflake_first_id(now() + '1 s')});
$server->wait_for("SELECT snowflake_id() > $goal");
is($stop->(), q{}, 'no call of 50 clients fails on its lock_timeout');

$stop = $server->load(2, 'INSERT INTO taken SELECT FROM generate_series(1, 3)');
$server->sql("$seed SELECT pg_sleep(0.002);\n" x 300);
is($stop->() . $server->sql('SELECT count(*) - count(DISTINCT id), count(*) > 300 FROM taken'), '0|t',
	'a seed file that is loaded 300 times beside writers repeats no ID');

done_testing();
