# A process with one of the clients in it: cpp, node, python or asyncio. It answers each line with
# "ok ...", "SomeError [SQLSTATE] ..." or "invalid ...", and records every ID that it gets.
#
#   connect TIMEOUT_MS SCHEMA<tab>URL   adds a client; the other commands use the last
#   script TIMEOUT_MS ROW;...           one whose replies are DELAY_MS SHARD START END NOW LAYOUT
#   take COUNT                          gives the first and the last; they must ascend
#   last                                the last ID of a take, even of one that failed
#   decode ID [LAYOUT]                  gives its time, shard and sequence
#   fork CHILDREN COUNT, threads THREADS COUNT, close, forget
#   atexit                              takes an ID as the process ends; it comes before connect
# SIGUSR2 closes the last client, in the signal's handler.
package Driver;

use strict;
use warnings;
use Carp;
use Exporter 'import';
use IPC::Run;
use Portable;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

our @EXPORT_OK = qw(kinds program_of create_pool set_pool start_each url_of each_answers);

my (%program, @started);
my $records = PostgreSQL::Test::Utils::tempdir();
my $patience = $PostgreSQL::Test::Utils::timeout_default;

sub kinds { return split q{ }, $ENV{SNOWFLAKE_CLIENTS} // 'cpp node python asyncio' }

# A server on which the role "shop" may reserve. SNOWFLAKE_EDITION=portable chooses that edition.
sub create_pool
{
	my (%options) = @_;
	my $server = (($ENV{SNOWFLAKE_EDITION} // q{}) eq 'portable' ? 'Portable' : 'Server')->create('main', %options);
	$server->sql('CREATE ROLE shop LOGIN; GRANT EXECUTE ON PROCEDURE snowflake_reserve TO shop');
	return $server;
}

sub set_pool
{
	my ($server, $first, $count, $period) = @_;
	return $server->sql(sprintf q{SELECT snowflake_set_pool('%d-%d', '%s')}, $first, $first + $count - 1, $period);
}

sub url_of
{
	my ($server, $database, $user) = @_;
	return sprintf 'postgresql://%s@%s:%d/%s', $user // 'shop', $server->host =~ s{/}{%2F}gr, $server->port, $database;
}

sub program_of
{
	my ($kind) = @_;
	return $program{$kind} //= do {
		my ($path, $log);
		IPC::Run::run([ "$ENV{SOURCE_DIR}/test/clients/build", "$ENV{TESTDIR}/drivers", $kind ], '>', \$path, '2>', \$log)
		  or croak "cannot build the $kind client: $log";
		$path =~ s/\n//r;
	};
}

# The words after the kind come before the program, as `env` does.
sub start
{
	my ($class, $kind, @prefix) = @_;
	my $self = bless { kind => $kind, in => q{}, out => q{}, timer => IPC::Run::timeout($patience) }, $class;
	$self->{run} = IPC::Run::start([ @prefix, program_of($kind), "$records/" . @started ],
		\$self->{in}, \$self->{out}, \$self->{errors}, $self->{timer});
	push @started, $self;
	return $self;
}

sub start_each
{
	my (@prefix) = @_;
	return map { Driver->start($_, @prefix) } kinds();
}

sub kind { my ($self) = @_; return $self->{kind} }

sub order
{
	my ($self, $line) = @_;
	$self->{timer}->start($patience);
	$self->{in} .= "$line\n";
	$self->{run}->pump_nb while length $self->{in};    # pump would wait for the answer
	return $self;
}

sub answer
{
	my ($self) = @_;
	$self->{timer}->start($patience);
	eval { $self->{run}->pump until $self->{out} =~ /\n/; 1 } or croak "$self->{kind}: $@ $self->{errors}";
	my $answer = $self->{out} =~ s/ *\n//r;
	$self->{out} = q{};
	return $answer;
}

sub ask { my ($self, $line) = @_; return $self->order($line)->answer }

# Asks until the answer matches, and returns that.
sub await
{
	my ($self, $line, $pattern) = @_;
	my $answer;
	eval { Server::wait_until("$self->{kind} answers $pattern", sub { ($answer = $self->ask($line)) =~ $pattern }); 1 }
	  or croak "$@ It says: $answer";
	return $answer;
}

sub connect_to
{
	my ($self, $url, $timeout_ms) = @_;
	$self->await('connect ' . ($timeout_ms // 1000 * $patience) . " \t$url", qr/^ok/);
	return $self;
}

# Waits for IDs, and returns the last. They must be above those of the call before.
sub take
{
	my ($self, $count) = @_;
	my (undef, $first, $final) = split q{ }, $self->await('take ' . ($count // 1), qr/^ok|^invalid/);
	croak "$self->{kind}: the IDs do not ascend" if $first !~ /^\d/ || $first <= ($self->{last_id} // -1);
	return $self->{last_id} = $final;
}

sub signal { my ($self, $name) = @_; return $self->{run}->signal($name) }

sub crash
{
	my ($self) = @_;
	my $run = delete $self->{run} or return;
	$run->signal('KILL');
	$self->{timer}->start($patience);
	return $run->finish;
}

# Returns its complaints, once it has left by itself. An empty line ends its input, since a server
# that was started after it holds the pipe open.
sub finish
{
	my ($self) = @_;
	$self->order(q{});
	my $is_clean = $self->{run}->finish;
	delete $self->{run};
	return $self->{errors} . ($is_clean ? q{} : 'it failed');
}

sub each_answers
{
	my ($drivers, $line, $pattern, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;    ## no critic (ProhibitPackageVars)
	$_->order($line) for @{$drivers};
	like($_->answer, $pattern, $_->kind . ": $name") for @{$drivers};
	return;
}

# Lines of "FIRST LAST" for IDs that were made elsewhere.
sub add_runs
{
	my ($runs) = @_;
	return PostgreSQL::Test::Utils::append_to_file("$records/others", "$runs\n");
}

# The number of IDs that were recorded since the last call, and of the runs of them that overlap
# another. A killed driver may have left half a line.
sub count_ids
{
	my ($ids, $overlaps, $end) = (0, 0, -1);
	my @files = glob "$records/*";
	my @runs = map { pack 'Q>2', split } map { slurp_file($_) =~ /^(\d+ \d+)\n/mg } @files;
	truncate $_, 0 for @files;
	for my $run (sort @runs)
	{
		my ($first, $final) = unpack 'Q>2', $run;
		$overlaps++ if $first <= $end;
		$ids += $final - $first + 1;
		$end = $final if $final > $end;
	}
	return ($ids, $overlaps);
}

sub are_unique
{
	my ($least, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;    ## no critic (ProhibitPackageVars)
	my ($ids, $overlaps) = count_ids();
	return ok($ids >= $least && $overlaps == 0, "no duplicate $name") || diag "$ids IDs, $overlaps overlaps";
}

END { local $? = 0; $_->crash for @started }

1;
