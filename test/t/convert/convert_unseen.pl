# At each step of an online conversion, the application sees its tables as they were.
use strict;
use warnings;
use Online qw(steps_of);
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'client_min_messages = error', 'autovacuum = off' ]);
$server->sql(<<'SQL');
CREATE TABLE orders (id serial PRIMARY KEY, body text);
ALTER TABLE orders ALTER body SET STORAGE EXTERNAL;
CREATE TABLE lines (order_id integer REFERENCES orders, product integer, qty integer);
CREATE TABLE archive (LIKE lines);
CREATE TABLE log (LIKE lines);
CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO log VALUES (NEW.*); RETURN NULL; END$$;
CREATE TRIGGER keep AFTER INSERT ON lines FOR EACH ROW EXECUTE FUNCTION keep();
INSERT INTO orders VALUES (11, repeat('x', 5000));
CREATE PUBLICATION everything FOR ALL TABLES WITH (publish = 'insert');
SELECT pg_create_logical_replication_slot('decoded', 'test_decoding');
SQL
my $listings = q{SELECT count(*) FROM pg_publication_tables UNION ALL SELECT count(*) FROM information_schema.tables
	UNION ALL SELECT count(*) FROM pg_tables UNION ALL SELECT count(*) FROM pg_stat_user_tables};
my $look = sub { $server->sql($listings) . $server->dump_of('postgres', '--schema-only') };
my $before = $look->();
my $application = $server->session;
my $is_swapped = 0;

for my $step (steps_of($server, q{'{orders.id}'}))
{
	$server->sql($step);
	$is_swapped ||= $step =~ /_swap/;
	my $name = $step =~ s/.*online_(\w+).'public.(\w+).*/$1 $2/r =~ s/(.*_swap|VACUUM).*/$1/r;
	ok($look->() eq $before, "after $name, no dump, publication or listing shows anything") if !$is_swapped;
	my $seen = $application->query_safe(
		q{INSERT INTO lines VALUES (11, 22, 33); INSERT INTO archive SELECT * FROM lines;
		  COPY (TABLE lines UNION TABLE archive UNION TABLE log) TO STDOUT});
	is($seen, "11\t22\t33", "after $name, each value is in its column");
}
$application->quit;

my $changes = $server->sql(
	q{INSERT INTO orders VALUES (12, repeat('y', 5000)); SELECT data FROM pg_logical_slot_get_changes('decoded', NULL, NULL)});
is(join(q{ }, grep { !/^public[.](lines|archive|log)$/ } $changes =~ /^table (\S+):/mg), 'public.orders',
	q{logical decoding has only the application's writes});
like($changes, qr/'y{5000}'/, 'with TOASTed values after the swap');

done_testing();
