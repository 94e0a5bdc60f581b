# Whatever goes wrong between the steps of an online conversion ends in an error, and loses nothing.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'autovacuum = off', 'client_min_messages = error' ]);
my $online = q{SELECT statement FROM snowflake_convert_online('{parent.id}'};
$server->sql(
	q{CREATE TABLE parent (id serial PRIMARY KEY, n integer);
	  CREATE TABLE child (parent_id integer REFERENCES parent, n integer);
	  INSERT INTO parent (n) SELECT generate_series(1, 9000);
	  INSERT INTO child TABLE parent;
	  CREATE INDEX backwards ON parent (id DESC);
	  CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'a trigger fired'; END$$;
	  CREATE TRIGGER complain AFTER UPDATE ON child FOR EACH STATEMENT EXECUTE FUNCTION complain();
	  CREATE TRIGGER complain AFTER UPDATE ON parent FOR EACH ROW EXECUTE FUNCTION complain();
	  CREATE RULE ignore AS ON UPDATE TO parent DO INSTEAD NOTHING});
my @steps = split /\n/, $server->sql("$online, throttle => 5)");

sub step
{
	my ($pattern) = @_;
	return (grep { $_ =~ $pattern } @steps)[0] // BAIL_OUT("no step $pattern");
}
my ($fill, $swap) = (step(qr/_fill..public.parent/), step(qr/_swap/));

like($server->complaint("BEGIN; $steps[0]"), qr/25001/, 'a step does not run in a transaction block');
like($server->complaint("SET default_transaction_isolation = serializable; $steps[0]"), qr/25000/,
	'nor above READ COMMITTED');
$server->sql(join ";\n", grep { /ADD COLUMN|^CREATE/ } @steps);
like($server->complaint(step(qr/parent VALIDATE/)), qr/23514/, 'the proof fails if rows were left out');
like($server->complaint($swap), qr/55000: cannot swap/, 'no swap without the proof');

my $reader = $server->session;
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
like($server->complaint("SET lock_timeout = 10; " . step(qr/_fill..public.child/) =~ s/ 5::/ 0::/r), qr/55P03/,
	'the back-fill outlasts a snapshot that would find the shadows empty');
$reader->quit;

# The rows move to pages that the back-fill has passed.
my $finish = $server->launch($fill);
$server->wait_for(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE query ~ '^snowflake: filling' AND wait_event = 'PgSleep'});
$server->sql('CLUSTER parent USING backwards');
is(($finish->())[1], q{}, 'a throttled back-fill rests, and no trigger sees it');
is($server->complaint(step(qr/parent VALIDATE/)), q{}, 'it starts again if the table is rewritten');

$server->sql("$online) WHERE statement !~ '_swap|_finish' \\gexec\nCREATE INDEX late ON child (parent_id)");
like($server->complaint($swap), qr/55000: cannot swap the columns: public.late/, 'no swap with an index that has no shadow');
like($server->complaint('ALTER TABLE child DISABLE TRIGGER USER; UPDATE child SET parent_id = 1'),
	qr/23514/, 'a write that gets past the trigger is refused');
$server->sql("$online) WHERE statement !~ '_finish' \\gexec");
like($server->complaint(step(qr/_finish.*2\)/)), qr/55000: cannot finish/, 'the last step does not validate under its locks');
$server->sql("$online) \\gexec");
is($server->sql('SELECT count(*), pg_typeof(min(parent_id)) FROM child WHERE parent_id = n'), '9000|bigint',
	'asking again mends all of that');
is($server->sql(q{SELECT n_distinct FROM pg_stats WHERE (tablename, attname) = ('child', 'parent_id')}), -1,
	'the new column has statistics');

$server->sql(
	q{CREATE TABLE shuffled (id serial, other integer); INSERT INTO shuffled VALUES (1, 2);
	  SELECT statement FROM snowflake_convert_online('{shuffled.id}') WHERE statement !~ '_swap|_finish' \gexec
	  ALTER TABLE shuffled RENAME id TO old; ALTER TABLE shuffled RENAME other TO id});
like($server->complaint($swap =~ s/parent/shuffled/r), qr/55000: cannot swap/, 'no swap of a column that took the name');

my $other = $server->session;
$other->query_safe('CREATE TEMP VIEW glance AS SELECT old FROM shuffled');
like($server->complaint(q{SELECT snowflake_convert('shuffled', 'old')}), qr/0A000: .*temporary view of another/,
	q{another connection's view is an obstacle});
$other->quit;

done_testing();
