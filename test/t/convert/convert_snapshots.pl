# Statements that wait for the swap miss no row in silence, though the last round has replaced it.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main');

# The swap records the old keys under its locks, just before the last round. This writes a row for
# that round, and holds the swap until the statement waits for it.
$server->sql(<<'SQL');
CREATE TABLE audit (n integer);
CREATE FUNCTION note_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.audit VALUES (1); END';
CREATE EVENT TRIGGER note_ddl ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION note_ddl();
SELECT pg_create_logical_replication_slot('decoded', 'test_decoding');

CREATE FUNCTION hold_swap() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE public.accounts SET balance = balance + 1;
    WHILE NOT EXISTS (SELECT FROM pg_locks WHERE relation = 'public.accounts'::regclass AND NOT granted) LOOP
        PERFORM pg_sleep(0.01);
    END LOOP;
END $$;
CREATE EVENT TRIGGER hold_swap ON ddl_command_end WHEN TAG IN ('CREATE FUNCTION') EXECUTE FUNCTION hold_swap();
SQL

# Its SQLSTATE, and the balance afterwards.
sub across_the_swap
{
	my ($statement) = @_;
	$server->sql(
		q{SET client_min_messages = error; DROP TABLE IF EXISTS accounts; SELECT snowflake_set_old_keys(NULL);
		  CREATE TABLE accounts (id serial PRIMARY KEY, balance integer, notes text);
		  INSERT INTO accounts (balance, notes) SELECT 0, string_agg(md5(g::text), '') FROM generate_series(1, 500) g});
	my $client = $server->session;
	$client->query_safe("PREPARE waiting AS $statement");
	my @steps = split /\n/, $server->sql(q{SELECT replace(statement, E'\n', ' ') FROM snowflake_convert_online('{accounts.id}')});
	$server->sql(shift @steps) while $steps[0] !~ /swap/;
	my $swap = $server->launch($steps[0]);
	$server->wait_for(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
	my $sqlstate = $client->query("EXECUTE waiting;\n\\echo :SQLSTATE");
	$swap->();
	$client->quit;
	return "$sqlstate " . $server->sql('SELECT pg_typeof(id), balance FROM accounts');
}

is(across_the_swap('UPDATE accounts SET balance = balance + 100'), '00000 bigint|101', 'an UPDATE takes a new snapshot, and counts');
is(across_the_swap('SELECT balance FROM accounts FOR UPDATE'), '40001 bigint|1', 'a lock under the old one is refused');

# Decoding would keep the copy's TOASTed value for the transaction's next row, which is the audit's.
is($server->complaint(q{SELECT count(*) FROM pg_logical_slot_get_changes('decoded', NULL, NULL)}),
	q{}, 'logical decoding gets through the last round');

done_testing();
