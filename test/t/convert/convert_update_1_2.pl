# An online conversion that the real 1.2 left under way, in each of its phases, takes writes through the
# upgrade and the update, and then ends exactly. So do the tables in a dump that was made meanwhile.
# Releases: 1.2
use strict;
use warnings;
use Online qw(online steps_of digest damage leftovers);
use Server;
use Test::More;

my $server = Server->create_released('main', '1.2', conf => [ 'client_min_messages = error', 'autovacuum = off' ]);
my %next_step = (
	half_watched => qr/_watch.*lines/, watched => qr/_copy/, half_copied => qr/_copy.*lines/, copied => qr/_index/,
	indexed => qr/^VACUUM/, ready => qr/_swap/, swapped => qr/^ANALYZE/);
my @phases = sort keys %next_step;
my $round = 0;

sub write_all
{
	my ($database, @schemas) = @_;
	++$round;
	return $server->complaint(
		join(q{}, map { "SET search_path = $_;
			UPDATE orders SET n = n + 1 WHERE id % 5 = $round % 5; DELETE FROM orders WHERE id = $round;
			WITH made AS (INSERT INTO orders (n) VALUES (0) RETURNING id) INSERT INTO lines SELECT id, $round FROM made;" } @schemas),
		$database);
}

# A snapshot from before the steps, and before more writes, must see the same afterwards.
sub ends_exactly
{
	my ($database, $schema, $name) = @_;
	my $rows = 'SELECT ' . digest("$schema.orders", "$schema.lines");
	my $reader = $server->session($database);
	$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	my $old = $server->sql($rows, $database);
	my $said = write_all($database, $schema);
	my $new = $server->sql($rows, $database);
	$said .= $server->complaint(online("'{$schema.orders.id}'") . ' \gexec', $database);
	is($said . $reader->query_safe($rows) . q{ } . $server->sql("$rows, (SELECT pg_typeof(min(order_id)) FROM $schema.lines)", $database),
		"$old $new|bigint", "$schema: $name");
	return $reader->quit;
}

# Returns the next step.
sub begin
{
	my ($database, $phase) = @_;
	$server->sql(
		qq{CREATE SCHEMA $phase; SET search_path = $phase;
		   CREATE TABLE orders (id serial PRIMARY KEY, n integer, body text); ALTER TABLE orders ALTER body SET STORAGE EXTERNAL;
		   CREATE TABLE lines (order_id integer REFERENCES orders ON DELETE CASCADE, n integer);
		   INSERT INTO orders (n, body) SELECT g, repeat('x', g % 50 / 49 * 5000) FROM generate_series(1, 300) g;
		   INSERT INTO lines SELECT id, n FROM orders}, $database);
	my @steps = steps_of($server, "'{$phase.orders.id}'", $database);
	$server->sql(shift @steps, $database) while $steps[0] !~ $next_step{$phase};
	return $steps[0];
}

# Resuming takes out all the void watches of a database, so the one that resumes early has its own.
$server->sql('CREATE DATABASE early');
$server->sql('CREATE EXTENSION snowflake', 'early');
my $swap = begin('early', 'ready');
begin('postgres', $_) for @phases;
is(write_all('postgres', @phases), q{}, 'under 1.2, the tables take writes');
my %dumps = (before => $server->dump_of('postgres'));

$server->install_present_version;
is(write_all('postgres', @phases), q{}, 'so they do after the upgrade');
$dumps{between} = $server->dump_of('postgres');
like($server->complaint($swap, 'early'), qr/55000: cannot swap.*HINT: +Nothing is lost/s, 'a copy that 1.2 made is not swapped in');
ends_exactly('early', 'ready', 'it can be finished before the update');

my $stop = $server->load(2, "UPDATE ready.lines SET n = n + 1 WHERE order_id = 100 + :client_id;\n");
is($server->complaint('ALTER EXTENSION snowflake UPDATE') . $stop->() . write_all('postgres', @phases), q{}, 'no write fails in the update, or after it');
like($server->checked('conversion'), qr/^warning: .*not running/, 'the check tells of the conversions');
is($server->sql('SELECT count(*) FROM snowflake_internal.online_watched()'), 11, 'every watch is still there');
ends_exactly('postgres', $_, 'it ends exactly after the update') for @phases;
is(damage($server) . leftovers($server), q{}, 'nothing is damaged or left behind');

for my $moment (sort keys %dumps)
{
	$server->sql(qq{CREATE DATABASE "$moment"});
	is($server->complaint($dumps{$moment}, $moment) . leftovers($server, $moment), q{}, "the dump '$moment' restores, with no trace of a conversion");
	ends_exactly($moment, $_, 'it ends exactly after that restore') for qw(half_copied ready swapped);
}

done_testing();
