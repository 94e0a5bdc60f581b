# An online conversion that the real 1.1 left under way, in each of its phases, meets the update. So
# does its dump.
# Releases: 1.1
use strict;
use warnings;
use Online qw(online steps_of run_before digest leftovers);
use Server;
use Test::More;

my $server = Server->create_released('main', '1.1', conf => ['client_min_messages = error']);
my %phases = (shadow => qr/_fill/, fill => qr/VALIDATE/, proof => qr/^CREATE/, indexes => qr/_swap/, swap => qr/_finish/);
my %dumps;
for my $phase (qw(shadow fill proof indexes swap))
{
	$server->sql(
		qq{CREATE SCHEMA $phase; SET search_path = $phase;
		   CREATE TABLE orders (id serial PRIMARY KEY, n integer);
		   CREATE TABLE lines (order_id integer CONSTRAINT known REFERENCES orders, n integer) PARTITION BY LIST (n);
		   CREATE TABLE all_lines PARTITION OF lines DEFAULT;
		   COMMENT ON CONSTRAINT known ON lines IS 'the user''s';
		   INSERT INTO orders (n) SELECT generate_series(1, 300); INSERT INTO lines TABLE orders});
	$dumps{$phase} = $server->dump_of('postgres', '--schema-only', '-n', $phase);
	run_before($server, $phases{$phase}, steps_of($server, "'{$phase.orders.id}'"));
}
my @unswapped = qw(shadow fill proof indexes);
my $dump = $server->dump_of('postgres', '-N', 'swap');
my $rows = 'SELECT ' . digest(map { ("(SELECT id, n FROM $_.orders)", "(SELECT order_id, n FROM $_.lines)") } sort keys %phases);
my $expected = $server->sql($rows);

$server->install_present_version;
my $refusal = $server->complaint('ALTER EXTENSION snowflake UPDATE');
like($refusal, qr/55000: .*waits for its last steps/, 'the update refuses while a conversion has swapped and not finished');
$server->sql($refusal =~ /DETAIL:(.*)HINT:/s ? $1 : 'no statements');
is($server->complaint('ALTER EXTENSION snowflake UPDATE'), q{}, 'it goes through after the statements that it gave');
is($server->sql(q{SELECT convalidated, obj_description(oid, 'pg_constraint') FROM pg_constraint WHERE conrelid = 'swap.lines'::regclass}),
	q{t|the user's}, 'those finish the conversion');
is($server->dump_of('postgres', '--schema-only', '-n', $_), $dumps{$_}, "after the phase $_, it leaves the tables as they were") for @unswapped;
$server->sql(online(q('{) . join(q{,}, map { "$_.orders.id" } @unswapped) . q(}')) . ' \gexec');
is($server->sql("$rows, (SELECT pg_typeof(min(id)) FROM fill.orders)"), "$expected|bigint", 'they can be converted, and no row is lost');

$server->sql('CREATE DATABASE restored');
is($server->complaint("CREATE EXTENSION snowflake; $dump", 'restored'), q{}, 'a dump with shadows restores');
my $write = q{INSERT INTO indexes.orders (n) VALUES (0); UPDATE indexes.lines SET order_id = 301 WHERE n = 1};
is($server->complaint($write, 'restored'), q{}, 'its tables take writes');
my $finding = q{SELECT status || ': ' || detail FROM snowflake_check() WHERE name = 'conversion'};
like($server->sql($finding, 'restored'), qr/^warning: .*version 1.1.*undo => true/, 'the check finds its triggers');
$server->sql(online("'{$_.orders.id}', undo => " . ($_ eq 'indexes' ? 'false' : 'true')) . ' \gexec', 'restored') for @unswapped;
is($server->sql($finding, 'restored') . leftovers($server, 'restored'), q{}, 'undoing or converting takes them out');
is($server->sql('SELECT *, pg_typeof(order_id) FROM indexes.lines WHERE n = 1', 'restored'), '301|1|bigint', 'with their columns');

done_testing();
