# An online conversion loses nothing, whatever happens in any of its phases, and whether it is then
# resumed or undone. With SNOWFLAKE_THOROUGH, each kind of DDL meets each phase.
use strict;
use warnings;
use Online qw(online steps_of run_before start_step pausing digest damage leftovers);
use Server;
use Test::More;

my $server = Server->create('main', conf => [ 'client_min_messages = error', 'autovacuum = off' ]);
$server->sql('CREATE ROLE author; GRANT CREATE ON DATABASE postgres TO author; SELECT snowflake_set_old_keys(1000000);' . pausing());

# In this order, the later ones do not wait for the snapshots of the earlier. Each has its step, and
# what stops that halfway.
my @phases = (
	[ swap => qr/_swap/, 'ddl' ],
	[ finish => qr/^ANALYZE.*orders/, 'row' ],
	[ catch_up => qr/_swap/, 'row' ],
	[ index => qr/_index.*orders/, 'row' ],
	[ copy => qr/_copy.*lines/, 'row' ],
	[ watch => qr/_watch.*lines/ ]);
my $round = 0;

sub write_to
{
	my ($on, $schema) = @_;
	++$round;
	return $on->sql(
		qq{SET search_path = $schema, public;
		   UPDATE orders SET n = n + 1 WHERE id % 5 = $round % 5; DELETE FROM orders WHERE id = $round;
		   INSERT INTO orders (id, n) VALUES (1000 + $round, 0); INSERT INTO lines VALUES (1000 + $round, 0);
		   UPDATE lines SET n = n + 1 WHERE order_id % 7 = $round % 7});
}

# Makes the tables, and converts them under writes up to that step, which it returns.
sub prepare
{
	my ($schema, $pattern) = @_;
	local $ENV{PGOPTIONS} = '-c role=author';
	$server->sql(
		qq{CREATE SCHEMA $schema; SET search_path = $schema, public;
		   CREATE TABLE orders (id serial PRIMARY KEY, n integer, body text); CREATE INDEX ON orders (gate(id));
		   ALTER TABLE orders ALTER body SET STORAGE EXTERNAL;
		   CREATE TABLE lines (order_id integer REFERENCES orders ON DELETE CASCADE CHECK (gate(order_id) > 0), n integer);
		   INSERT INTO orders (n, body) SELECT g, repeat('x', g % 100 / 99 * 5000) FROM generate_series(1, 600) g;
		   INSERT INTO lines SELECT id, n FROM orders});
	my ($step) = run_before($server, $pattern, steps_of($server, "'{$schema.orders.id}'"));
	write_to($server, $schema);
	return $step;
}

sub end
{
	my ($on, $schema, $what) = @_;
	local $ENV{PGOPTIONS} = '-c role=author';
	write_to($on, $schema);
	my $undo = $schema =~ /undo/ ? 'true' : 'false';
	my $digest = digest("$schema.orders", "$schema.lines");
	my ($before, $after) = grep { $_ ne q{} } split /\n/, $on->sql(
		"SELECT $digest;" . online("'{$schema.orders.id}', undo => $undo") . " \\gexec
		 SELECT $digest, pg_typeof(min(id)), pg_typeof(min(order_id)) FROM $schema.orders JOIN $schema.lines ON id = order_id");
	my $type = $schema =~ /resume|finish/ ? 'bigint' : 'integer';
	return is($after, "$before|$type|$type", "$schema: every row is right after $what");
}

sub is_clean
{
	my ($on, $what) = @_;
	is(damage($on) . leftovers($on), q{}, "nothing is damaged or left behind after $what");
	return $on->sql(q{SELECT format('DROP SCHEMA %I CASCADE', nspname) FROM pg_namespace WHERE nspname ~ 'undo|resume' \gexec});
}

# A conversion in each phase, all stopped halfway at once.
sub stop_all
{
	my ($ending) = @_;
	my @steps = map { prepare("$_->[0]_$ending", $_->[1]) } @phases;
	my $writer = $server->session;
	my %finish;
	for my $phase (@phases)
	{
		my ($schema, $pause) = ("$phase->[0]_$ending", $phase->[2] // 'none');
		$writer->query_safe("BEGIN; UPDATE $schema.lines SET n = 0") if $pause eq 'none';
		$finish{$schema} = start_step($server, shift @steps, $schema, 'role=author', "test.pause=$pause");
		$server->wait_for("SELECT true FROM pg_stat_activity WHERE application_name = '$schema' AND "
			  . ($pause eq 'none' ? q{wait_event_type = 'Lock'} : q{wait_event = 'PgSleep' AND (backend_xid IS NOT NULL OR query ~ 'ANALYZE')}));
	}
	return (\%finish, $writer);
}

sub cancel
{
	my ($ending) = @_;
	my ($finish, $writer) = stop_all($ending);
	like($server->checked('conversion'), qr/^ok: .*being converted/, 'a conversion that runs is no cause for alarm');
	$server->sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name ~ '$ending'");
	like(($finish->{$_}->())[1], qr/ERROR:  57014/, "$_ is cancelled") for sort keys %{$finish};
	$writer->quit;
	like($server->checked('conversion'), qr/^warning: .*not running.*undo => true/, 'the check finds what was abandoned');
	unlike(join("\n", steps_of($server, "'{index_$ending.orders.id}'")), qr/_watch|_copy[(]/, 'what was done is not done again');
	end($server, $_, 'a cancel') for sort keys %{$finish};
	is($server->checked('conversion'), q{}, 'the check is silent again');
	return is_clean($server, 'cancels');
}

sub alter
{
	my ($ending) = @_;
	my @changes = (
		'ALTER TABLE orders DISABLE TRIGGER ALL; UPDATE orders SET n = -n; ALTER TABLE orders ENABLE TRIGGER ALL',
		'CREATE INDEX ON lines (n, order_id)',
		'ALTER TABLE orders ADD extra integer DEFAULT 5',
		'TRUNCATE lines',
		'VACUUM FULL orders');
	my @moments = (qr/_watch.*lines/, qr/_copy.*lines/, qr/_index.*lines/, qr/_swap/, qr/^ANALYZE/);
	for my $change (0 .. $#changes)
	{
		for my $moment ($ENV{SNOWFLAKE_THOROUGH} ? 0 .. $#moments : 3 - $change % 3)
		{
			my $schema = "ddl_${change}_${moment}_$ending" . ($moment == $#moments ? '_finish' : q{});
			prepare($schema, $moments[$moment]);
			$server->sql("SET search_path = $schema; $changes[$change]");
			end($server, $schema, $changes[$change] =~ s/;.*//r);
		}
	}
	return is_clean($server, 'DDL');
}

sub crash
{
	my ($ending) = @_;
	my $standby = $server->standby("standby_$ending");
	my ($finish, $writer) = stop_all($ending);
	$server->sql('SELECT pg_switch_wal()');
	$server->wait_for_catchup($standby);
	is($standby->checked('conversion'), q{}, 'a standby cannot tell whether it runs, and says nothing');
	$server->crash;
	$_->() for values %{$finish};
	eval { $writer->quit; 1 } or note 'the session was gone';
	$standby->promote;
	$server->start;
	for my $survivor ([ $server, 'kill -9' ], [ $standby, 'a failover' ])
	{
		end($survivor->[0], $_, $survivor->[1]) for sort keys %{$finish};
		is_clean(@{$survivor});
	}
	return $standby->stop;
}

for my $ending (qw(resume undo))
{
	$_->($ending) for \&cancel, \&alter, \&crash;
}

done_testing();
