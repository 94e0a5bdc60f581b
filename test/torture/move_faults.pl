# Moves shards among three servers, under writers that keep a ledger, and breaks the calls at random
# points. Each server has a synchronous standby. See scripts/torture.
use strict;
use warnings;
use Carp;
use Getopt::Long;
use Move;
use Relay;
use Server;
use Test::More;
use Time::HiRes qw(sleep time);

my %option = (faults => 30, seconds => 600, seed => int rand 1e9);
GetOptions(\%option, qw(faults=i seconds=i seed=i)) or BAIL_OUT('see --help');
note "repeat the faults with --seed $option{seed}";

# A generator of its own, since the modules call rand too.
my $state = $option{seed};
sub chance { $state = ($state * 48_271 + 11) % 2_147_483_647; return $state / 2_147_483_647 }
sub pick { my (@choices) = @_; return $choices[ chance() * @choices ] }

# The servers reach each other through relays. The application does not, so it writes on while a link is cut.
sub equip
{
	my ($node, $primary) = @_;
	my $name = $node->{name} . ++$node->{generation};
	my $unless_cut = sub { my ($chunk, $mode) = @_; return $mode eq 'cut' ? undef : $chunk };
	$node->{primary} = $primary;
	$node->{relay} = Relay->start(to => $primary->port, on_request => $unless_cut, on_reply => $unless_cut);
	$node->{address} = 'host=127.0.0.1 dbname=postgres user=postgres port=' . $node->{relay}->port;
	$node->{standby} = $primary->standby($name);
	$primary->reconfigure("synchronous_standby_names = '$name'");
	return await_standby($node);
}

sub await_standby
{
	my ($node) = @_;
	my $goal = $node->{primary}->lsn('flush');
	$node->{primary}->wait_for("SELECT count(*) = 1 FROM pg_stat_replication WHERE sync_state = 'sync' AND flush_lsn >= '$goal'");
	return $node;
}

my %lists = (one => '0-7', two => '8', three => '9');
my @nodes = map { equip({ name => $_ }, Move::server($_ => $lists{$_}, conf => [q{listen_addresses = '127.0.0.1'}])) } qw(one two three);
Move::skip_without_row_filters($nodes[0]{primary});
Move::fill($nodes[0]{primary});
# Each step's DDL takes a moment, so that a fault can fall inside the shortest steps too.
$_->{primary}->sql(
	q{CREATE FUNCTION linger() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.003); END';
	  CREATE EVENT TRIGGER linger ON ddl_command_end EXECUTE FUNCTION linger()})
  for @nodes;
my $application = Move::application(application => map { $_->{primary} } @nodes);
my %owner = map { $_ => $nodes[0] } 1 .. 7;

# Each breaks one node, and returns a function that mends it.
my %faults = (
	cancel => sub {
		$_->{primary}->sql(q{SELECT pg_cancel_backend(pid) FROM snowflake_moves}) for @nodes;
		return sub { };
	},
	kill => sub {
		my ($node) = @_;
		$node->{primary}->crash;
		return sub { $node->{primary}->start; await_standby($node) };
	},
	promote => sub {
		my ($node) = @_;
		$node->{primary}->crash;
		return sub {
			$node->{primary}->clean_node;
			$node->{standby}->promote;
			equip($node, $node->{standby});
			$application->sql(sprintf q{UPDATE servers SET conninfo = '%s' WHERE name = '%s'}, Move::address($node->{primary}), $node->{name});
		};
	},
	cut => sub {
		my ($node) = @_;
		$node->{relay}->set_mode('cut');
		sleep 0.3;
		return sub { $node->{relay}->set_mode(q{}) };
	});

# Where in each call a fault may fall: a step that pg_stat_activity shows, or a state.
my %points = (
	move => [ 'CALL', 'copying .* tables', 'comparing', 'handing over', 'sealed', 'sealed', 'has taken over' ],
	finish => [ 'CALL', 'deleting' ],
	cancel => [ 'CALL', 'cancelling' ]);

# Starts before the call, so that it misses no step. It gives up when the call has ended.
sub watch_for
{
	my ($server, $point) = @_;
	return $server->launch(
		qq{DO \$\$ DECLARE mover integer; since timestamptz := now(); BEGIN
		   WHILE mover IS NULL AND clock_timestamp() < since + '2 s' OR EXISTS (SELECT FROM pg_stat_activity WHERE pid = mover) LOOP
		       mover := coalesce(mover, (SELECT min(pid) FROM pg_stat_activity WHERE query ~ '^(CALL snowflake_|snowflake: )'));
		       EXIT WHEN EXISTS (SELECT FROM pg_stat_activity WHERE pid = mover AND query ~ '$point')
		              OR EXISTS (SELECT FROM snowflake_internal.moves() WHERE state = '$point');
		       PERFORM pg_sleep(0.004), pg_stat_clear_snapshot();
		   END LOOP; END \$\$});
}

my ($fault_count, %seen, @overlaps) = (0);

sub note_overlaps
{
	my %holders;
	for my $node (@nodes)
	{
		push @{ $holders{$_} }, $node->{name}
		  for split /\n/, $node->{primary}->sql('SELECT generate_series(lower(run), upper(run) - 1) FROM unnest(snowflake_shards()) run');
	}
	return push @overlaps, map { "$_ on @{$holders{$_}}" } grep { @{ $holders{$_} } > 1 } keys %holders;
}

# Returns the call's error, and whether there was a fault.
sub call
{
	my ($verb, $shards, $source, $target) = @_;
	my $move = Move->new((map { $_->{primary} } $source, $target),
		shards => $shards, source_address => $source->{address}, target_address => $target->{address});
	return $move->attempt($verb), 0 if $fault_count >= $option{faults} || chance() < ($verb eq 'move' ? 0.3 : 0.6);

	my ($point, $fault, $side) = (pick(@{ $points{$verb} }), pick(sort keys %faults), pick(qw(source target)));
	my $watching = watch_for($source->{primary}, $point);
	my $running = $move->launch($verb);
	$watching->();
	sleep chance()**3 * 0.1;
	my $mend = $faults{$fault}->($side eq 'source' ? $source : $target);
	$mend->();
	my $error = $running->();
	++$fault_count;
	++$seen{$fault};
	note "$fault_count: $verb $shards from $source->{name} to $target->{name}, $fault the $side at $point: " . ($error =~ s/\n.*//sr);
	note_overlaps();
	return $error, 1;
}

# Returns whether the shards have moved.
sub move_or_cancel
{
	my (@move) = @_;
	my ($verb, $failures) = ('move', 0);
	while (1)
	{
		my ($error, $had_fault) = call($verb, @move);
		return $verb eq 'finish' if !$error && $verb ne 'move';
		# The call after a fault may find the subscription stopped, or the copy incomplete.
		$failures = $error && !$had_fault ? $failures + 1 : 0;
		croak "$verb keeps failing: $error" if $failures > 3;
		note "$verb: " . ($error =~ s/\n.*//sr) if $failures;
		$verb = !$error ? 'finish' : $error =~ /cannot cancel/ ? 'move' : $verb eq 'move' && chance() < 0.35 ? 'cancel' : $verb;
	}
	return;
}

my ($deadline, %outcomes) = (time + $option{seconds});
my $writers_complaints = q{};
while ($fault_count < $option{faults} && time < $deadline)
{
	my $stop_writers = Move::start_writers($application);
	my $source = $owner{ pick(1 .. 7) };
	my $target = pick(grep { $_ != $source } @nodes);
	my @owned = grep { $owner{$_} == $source } 1 .. 7;
	my $surely = pick(@owned);
	my @shards = grep { $_ == $surely || chance() < 0.4 } @owned;
	my $has_moved = move_or_cancel(join(q{,}, @shards), $source, $target);
	@owner{@shards} = ($target) x @shards if $has_moved;
	++$outcomes{ $has_moved ? 'finished' : 'cancelled' };
	$writers_complaints .= $stop_writers->();
}

note join ', ', map { "$_->[1] $_->[0]" } (map { [ $_, $outcomes{$_} ] } sort keys %outcomes), map { [ $_, $seen{$_} ] } sort keys %seen;
cmp_ok($fault_count, '>=', $option{faults}, 'all the faults were made in time');
is($writers_complaints, q{}, 'the application ran throughout');
is("@overlaps", q{}, 'no two servers had one shard after any fault');
is(join(q{ }, grep { $owner{$_}{primary}->sql("SELECT $_ <@ snowflake_shards()") ne 't' } 1 .. 7), q{}, 'each shard is where it was sent');
my $first_photos = 0;
$first_photos += $_->{primary}->sql('SELECT count(*) FROM photos WHERE caption IS NULL') for @nodes;
is($first_photos, 1000, 'the rows from before are all there');
is(Move::leftovers(map { $_->{primary} } @nodes), q{}, 'nothing of the moves is left');
Move::audit($application, 'the ledger agrees');

done_testing();
