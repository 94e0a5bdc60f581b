# One seeded load runs on two databases. One is converted online meanwhile, and the other in place
# afterwards. They must be equal, as must a standby and a logical subscriber.
# SNOWFLAKE_SEED picks the first load, and SNOWFLAKE_SEEDS their number.
use strict;
use warnings;
use Online qw(online steps_of digest damage leftovers);
use Server;
use Test::More;

my $server = Server->create('main',
	conf => [ 'max_prepared_transactions = 2', 'client_min_messages = error', 'synchronous_commit = off', 'wal_writer_delay = 10ms' ]);
$server->sql('CREATE ROLE author');
my $standby = $server->standby('standby');
my $subscriber = Server->create('subscriber');

my @tables = qw(orders lines events notes);
my $columns = <<'SQL';
CREATE TABLE orders (id serial PRIMARY KEY, junk text, tag integer, n integer, body text) WITH (fillfactor = 70);
CREATE TABLE lines (order_id integer, n integer);
CREATE TABLE events (order_id integer, kind integer, n integer) PARTITION BY LIST (kind);
CREATE TABLE events_0 PARTITION OF events FOR VALUES IN (0);
CREATE TABLE events_1 (n integer, kind integer, order_id integer);
ALTER TABLE events ATTACH PARTITION events_1 FOR VALUES IN (1);
CREATE TABLE notes (order_id bigint, body text);
SQL
my $schema = <<"SQL";
GRANT CREATE ON SCHEMA public TO author;
SET ROLE author;
$columns
CREATE FUNCTION prose(seed integer) RETURNS text LANGUAGE sql
	AS \$\$SELECT string_agg(md5(seed || ' ' || i), '') || repeat('x', seed % 2 * 9000) FROM generate_series(1, 130) i\$\$;
INSERT INTO orders SELECT g, 'junk', g, 0, CASE g % 50 WHEN 0 THEN prose(g) END FROM generate_series(1, 2000) g;
INSERT INTO lines SELECT id, 0 FROM orders, generate_series(1, 2);
INSERT INTO events SELECT id, id % 2, 0 FROM orders;
INSERT INTO notes SELECT id, body FROM orders;
ALTER TABLE orders DROP junk, ADD late text DEFAULT 'added', ADD UNIQUE (tag) DEFERRABLE, ADD CHECK (id > 0);
CREATE INDEX ON orders ((id % 7)) WHERE late IN ('added', 'other');
CREATE INDEX ON orders USING hash (tag);
SQL
$schema .= "ALTER TABLE $_ ADD FOREIGN KEY (order_id) REFERENCES orders ON UPDATE CASCADE ON DELETE CASCADE "
  . "DEFERRABLE INITIALLY DEFERRED; CREATE INDEX ON $_ (order_id);\n"
  for qw(lines events notes);
$schema .= "ALTER TABLE $_ REPLICA IDENTITY FULL;\n" for qw(orders lines events_0 events_1 notes);

# Each takes a key that may or may not be there, and one that is new.
my @writes = (
	sub { "UPDATE orders SET n = n + 1 WHERE id BETWEEN $_[0] AND $_[0] + 5" },
	sub { "UPDATE orders SET body = prose($_[1]) WHERE id = $_[0]" },
	sub { "UPDATE orders SET id = $_[1] WHERE id = $_[0]" },
	sub { "UPDATE orders SET tag = 2 * $_[0] + 1 - tag WHERE tag IN ($_[0], $_[0] + 1)" },
	sub { "DELETE FROM orders WHERE id = $_[0]" },
	sub { "INSERT INTO orders VALUES ($_[0], $_[1], 0) ON CONFLICT (id) DO UPDATE SET n = -orders.n" },
	sub { "INSERT INTO lines VALUES ($_[1], 0), ($_[1], 0); INSERT INTO orders VALUES ($_[1], $_[1], 0, prose($_[1]))" },
	sub { "UPDATE lines SET n = n + 1 WHERE order_id = $_[0]" },
	sub { "DELETE FROM lines WHERE order_id = $_[0]" },
	sub { "UPDATE events SET kind = 1 - kind WHERE order_id BETWEEN $_[0] AND $_[0] + 3" },
	sub { "UPDATE notes SET body = prose($_[1]) WHERE order_id = $_[0]" });
my $new_key;

sub some_writes
{
	return join q{}, map { $writes[ rand @writes ]->(1 + int rand 2000, ++$new_key) . ";\n" } 0 .. rand 3;
}

sub some_transaction
{
	my @kinds = (
		(sub { 'BEGIN; ' . some_writes() . 'COMMIT;' }) x 3,
		sub { 'BEGIN; ' . some_writes() . 'ROLLBACK;' },
		sub { 'BEGIN; ' . some_writes() . 'SAVEPOINT s; ' . some_writes() . 'ROLLBACK TO s; ' . some_writes() . 'COMMIT;' },
		sub { 'BEGIN; ' . some_writes() . q{PREPARE TRANSACTION 'p'; } . (rand() < 0.7 ? 'COMMIT' : 'ROLLBACK') . q{ PREPARED 'p';} },
		sub { 'VACUUM (SKIP_LOCKED) ' . $tables[ rand @tables ] . q{;} });
	return $kinds[ rand @kinds ]->() . "\n";
}

sub convert_under_load
{
	my ($database) = @_;
	my $writer = $server->session($database);
	my $load = q{};
	local $ENV{PGOPTIONS} = '-c role=author';
	for my $step (steps_of($server, q{'{orders.id}', throttle => 1}, $database))
	{
		my $finish = do { local $ENV{PGAPPNAME} = 'conversion'; $server->launch($step, $database) };
		my $rounds = 0;
		do
		{
			my $chunk = join q{}, map { some_transaction() } 1 .. 5;
			$writer->query_safe($chunk);
			$load .= $chunk;
		  } while (++$rounds < 3
			|| $writer->query_safe(q{SELECT count(*) FROM pg_stat_activity, pg_sleep(0.02) WHERE application_name = 'conversion'}));
		my (undef, $said) = $finish->();
		die "$step: $said\n" if $said =~ /ERROR|WARNING|connection/;
	}
	$writer->quit;
	return $load;
}

my $first = $ENV{SNOWFLAKE_SEED} // 1;
for my $seed ($first .. $first + ($ENV{SNOWFLAKE_SEEDS} // 1) - 1)
{
	srand $seed;
	$new_key = 10_000;
	my ($online, $in_place) = ("online_$seed", "in_place_$seed");
	$server->sql("CREATE DATABASE $in_place; CREATE DATABASE $online");
	$server->sql("CREATE EXTENSION snowflake; $schema RESET ROLE; CREATE PUBLICATION everything FOR ALL TABLES", $_)
	  for $online, $in_place;
	$subscriber->sql("CREATE DATABASE $online");
	$subscriber->sql(
		$columns =~ s/id (serial|integer)/id bigint/gr . q{ALTER TABLE orders DROP junk, ADD late text;}
		  . "CREATE SUBSCRIPTION $online CONNECTION '${\ ($server->connstr($online) =~ s/'//gr)}' PUBLICATION everything",
		$online);
	$subscriber->wait_for(q{SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel}, $online);

	my $load = convert_under_load($online);
	note "seed $seed: ", $load =~ tr/;//, ' statements';
	$server->sql("$load SET ROLE author; SELECT snowflake_convert_all('{orders.id}')", $in_place);

	my $digest = 'SELECT ' . digest(@tables);
	my $rows = $server->sql($digest, $in_place);
	is($server->sql($digest, $online), $rows, "seed $seed: every row is as after the in-place way");
	my @dumps = map { $server->dump_of($_, '--schema-only') =~ s/\b1\d{4}\b/OLD KEYS/gr } $online, $in_place;
	ok($dumps[0] =~ /id bigint DEFAULT public.snowflake_id/ && $dumps[0] eq $dumps[1], 'so is the schema');
	is(damage($server, $online) . leftovers($server, $online), q{}, 'nothing is damaged or left behind');
	$server->sql('VACUUM FREEZE', $online);
	is(damage($server, $online), q{}, 'nor after VACUUM FREEZE');

	$server->wait_for_catchup($_, 'replay', $server->lsn('insert')) for 'standby', $online;
	is($standby->sql($digest, $online), $rows, 'a standby has those rows');
	is($subscriber->sql($digest, $online), $rows, 'so has a subscriber');
	$subscriber->sql("DROP SUBSCRIPTION $online", $online);
}

$standby->promote;
is(damage($standby, "online_$first"), q{}, q{the standby's files are sound});

done_testing();
