# Servers with users and photos, the calls that move their shards, and an application with a ledger.
package Move;

use strict;
use warnings;
use Carp;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

our $keys = '{users.id, photos.user_id}';    ## no critic (ProhibitPackageVars)

# A server stands for its connection string.
sub address
{
	my ($server) = @_;
	return ref $server ? sprintf 'host=%s port=%d dbname=postgres user=postgres', $server->host, $server->port : $server;
}

# Its shard id is the first of its shards.
sub server
{
	my ($name, $shards, %options) = @_;
	my @conf = ("snowflake.shards = '$shards'", "snowflake.shard_id = '" . (($shards =~ /(\d+)/)[0] // q{}) . q{'},
		'max_prepared_transactions = 2', 'wal_writer_delay = 10ms', 'max_replication_slots = 20', 'max_wal_senders = 20',
		'max_worker_processes = 16', 'max_logical_replication_workers = 8', @{ $options{conf} // [] });
	my $server = Server->create($name, %options, conf => \@conf);
	$server->sql(slurp_file("$ENV{SOURCE_DIR}/test/move_tables.sql"));
	return $server;
}

sub skip_without_row_filters
{
	my ($server) = @_;
	plan skip_all => 'a row filter needs PostgreSQL 15' if $server->pg_version < 15;
	return;
}

# 200 users on shards 0 to 7, with five photos each.
sub fill
{
	my ($server) = @_;
	return $server->sql(
		q{INSERT INTO users SELECT snowflake_nextval(g % 8), 'user' FROM generate_series(1, 200) g;
		  INSERT INTO photos (user_id) SELECT id FROM users, generate_series(1, 5)});
}

# Options: shards (4-7), keys, and more arguments for snowflake_move.
sub new
{
	my ($class, $source, $target, %options) = @_;
	return bless { shards => '4-7', keys => $keys, more => q{}, %options, source => $source, target => $target }, $class;
}

sub with { my ($self, %changes) = @_; return bless { %{$self}, %changes }, ref $self }
sub back { my ($self) = @_; return $self->with(source => $self->{target}, target => $self->{source}) }

# The statement for move, finish or cancel.
sub call
{
	my ($self, $verb, $more) = @_;
	my ($source, $target) = map { address($self->{"${_}_address"} // $self->{$_}) } qw(source target);
	return "CALL snowflake_move('$self->{shards}', '$source', '$target', '$self->{keys}'" . ($more // $self->{more}) . ')'
	  if $verb eq 'move';
	return "CALL snowflake_${verb}_move('$self->{shards}', '$target'" . ($more // ($verb eq 'finish' ? q{, '0'} : q{})) . ')';
}

sub error_in { my ($messages) = @_; return ($messages =~ /((?:ERROR|FATAL|psql: error|server closed).*)/s)[0] // q{} }

# The call's error, or nothing.
sub attempt
{
	my ($self, @call) = @_;
	return $self->launch(@call)->();
}

sub launch
{
	my ($self, @call) = @_;
	my $running = $self->{source}->launch($self->call(@call));
	return sub { error_in(($running->())[1]) };
}

sub run
{
	my ($self, @verbs) = @_;
	for my $verb (@verbs)
	{
		my $error = $self->attempt($verb);
		croak "$verb: $error" if $error;
	}
	return;
}

sub state_on
{
	my ($self, $side) = @_;
	return $self->{$side}->sql("SELECT state FROM snowflake_moves WHERE shards = '$self->{shards}' ORDER BY started_at DESC LIMIT 1");
}

# Starts the move, and returns once it waits with the copy made and not yet compared. Returns a function
# that lets it go on, and one that waits for its error. The lock is that of a writer that has written nothing.
sub pause_after_copy
{
	my ($self) = @_;
	return $self->pause_by('source', 'ROW EXCLUSIVE', 'comparing the copies');
}

# The same with the copies compared, and the source not yet sealed.
sub pause_before_seal
{
	my ($self) = @_;
	return $self->pause_by('target', 'ROW EXCLUSIVE', 'handing over');
}

sub pause_by
{
	my ($self, $side, $mode, $step) = @_;
	my ($source, $target) = @{$self}{qw(source target)};
	# Without workers the copy waits, so the lock comes after the move's own and before that step.
	$target->sql(q{ALTER SYSTEM SET max_sync_workers_per_subscription = 0; SELECT pg_reload_conf()});
	my $running = $self->launch('move');
	$target->wait_for(q{SELECT count(*) > 0 FROM snowflake_moves WHERE state = 'receiving'});
	my $holder = $self->{$side}->session;
	$holder->query_safe("BEGIN; LOCK users IN $mode MODE");
	$target->sql(q{ALTER SYSTEM RESET max_sync_workers_per_subscription; SELECT pg_reload_conf()});
	$source->wait_for("SELECT count(*) > 0 FROM pg_stat_activity WHERE query LIKE 'snowflake: %$step'");
	$self->{$side}->wait_for(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event IN ('virtualxid', 'relation', 'PgSleep')});
	return sub { $holder->quit }, $running;
}

# Makes the server's DDL wait, if it runs under a statement or a step that matches. Returns a function that
# waits until some does, and one that lets it go on.
sub gate
{
	my ($server, $pattern) = @_;
	$server->sql(
		qq{CREATE OR REPLACE FUNCTION gate() RETURNS event_trigger LANGUAGE plpgsql AS
		       \$\$ BEGIN PERFORM pg_advisory_xact_lock_shared(1) WHERE current_query() ~ '$pattern'; END \$\$;
		   DROP EVENT TRIGGER IF EXISTS gate; CREATE EVENT TRIGGER gate ON ddl_command_start EXECUTE FUNCTION gate()});
	my $keeper = $server->session;
	$keeper->query_safe('SELECT pg_advisory_lock(1)');
	return sub { $server->wait_for(q{SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted}) }, sub { $keeper->quit };
}

# Whatever a move has made and not yet removed.
sub leftovers
{
	my (@servers) = @_;
	return join q{}, map {
		$_->sql(
			q{SELECT pubname FROM pg_publication WHERE pubname ^@ 'snowflake' UNION ALL SELECT subname FROM pg_subscription
			  UNION ALL SELECT slot_name FROM pg_replication_slots WHERE slot_type = 'logical'
			  UNION ALL SELECT relname FROM pg_class WHERE relreplident = 'f'
			  UNION ALL SELECT tgname FROM pg_trigger WHERE tgname ^@ '~' OR position('none' IN tgargs) = 1})
	} @servers;
}

sub shards_held
{
	my (@servers) = @_;
	return join q{ }, map { $_->sql('SELECT array_agg(DISTINCT snowflake_shard(user_id)), snowflake_shards() FROM photos') } @servers;
}

# Takes the first server's users as its accounts.
sub application
{
	my ($name, @servers) = @_;
	my $application = Server->create($name);
	$application->sql(slurp_file("$ENV{SOURCE_DIR}/test/ledger.sql"));
	$application->sql(sprintf q{INSERT INTO servers VALUES ('%s', '%s')}, $_->name, address($_)) for @servers;
	$application->sql(sprintf q{CALL open_accounts('%s', 200)}, $servers[0]->name);
	return $application;
}

sub start_writers
{
	my ($application) = @_;
	return $application->load(3, "CALL write();\n\\sleep 20 ms\n");
}

# Returns once five more writes to shards 4 to 7 have had that outcome.
sub await_writes
{
	my ($application, $outcome) = @_;
	my $latest = $application->sql('SELECT last_value FROM ledger_number_seq');
	return $application->wait_for(
		"SELECT count(*) >= 5 FROM ledger WHERE number > $latest AND shard BETWEEN 4 AND 7 AND outcome = '$outcome'");
}

sub audit
{
	my ($application, $name) = @_;
	my ($acknowledged, @faults) = split /[|]/, $application->sql('TABLE audit');
	note "$acknowledged writes were acknowledged";
	return is("@faults", '0 0 0 0 0', "$name: no write is lost, there twice or misplaced, no ID is repeated, and no other error came")
	  || diag $application->sql('SELECT outcome, count(*) FROM ledger GROUP BY 1');
}

1;
