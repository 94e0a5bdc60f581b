# A test server with the extension, a clock that the test sets, and a way to crash.
package Server;

use strict;
use warnings;
use parent 'PostgreSQL::Test::Cluster';

use Carp;
use Clock;
use IPC::Run;
use POSIX ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;
use Time::HiRes qw(usleep time);

# PostgreSQL::Test::Utils clears the environment, and sends the reason for a death to a log file.
## no critic (RequireLocalizedPunctuationVars)
$ENV{PGUSER} = 'postgres';
$SIG{__DIE__} //= sub { diag @_ if defined $^S && !$^S };
## use critic

sub wait_until
{
	my ($what, $condition) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;
	until ($condition->())
	{
		croak "timed out waiting until $what" if time > $deadline;
		usleep 20_000;
	}
	return;
}

# Starts a primary on shard 5. Options: conf, install_path, port, clock (a first reading for set_clock;
# without it the server has the real clock), and copy_of with the options of init_from_backup.
sub create
{
	my ($class, $name, %options) = @_;
	my $self = $class->new($name, %options{qw(install_path port)});
	my $source = $options{copy_of};
	if ($source)
	{
		$source->backup($name) unless $options{backup};
		$self->init_from_backup($source, $options{backup} // $name, %options);
	}
	else
	{
		$self->init(allows_streaming => 'logical', has_archiving => $options{has_archiving},
			extra => [qw(-U postgres -E UTF8)]);
		$self->configure(
			'shared_buffers = 32MB', 'max_connections = 40', 'log_statement = none',
			'wal_retrieve_retry_interval = 50ms', 'snowflake.shard_id = 5',
			# In the data directory, so that a killed server leaves nothing in /dev/shm.
			'dynamic_shared_memory_type = mmap');
	}
	$self->configure(@{ $options{conf} // [] });
	$self->set_clock($options{clock}) if defined $options{clock};
	$self->start;
	$self->sql('CREATE EXTENSION snowflake') unless $source;
	return $self;
}

sub standby
{
	my ($self, $name, %options) = @_;
	return Server->create($name, copy_of => $self, has_streaming => 1, %options);
}

# The installation of a release that the test has declared in a line "# Releases: 1.1 1.2".
sub installation_of
{
	my ($version) = @_;
	my $install = $ENV{ 'INSTALL_' . $version =~ tr/./_/r };
	croak "add the line \"# Releases: $version\" to the test" if !defined $install && $ENV{TOOLS_DIR};
	return $install || plan skip_all => "release $version cannot be built here";
}

sub create_released
{
	my ($class, $name, $version, %options) = @_;
	return $class->create($name, install_path => installation_of($version), %options);
}

# Upgrades the package under a released server, and under the others of its installation.
sub install_present_version
{
	my ($self) = @_;
	for my $files ([ '--pkglibdir', q{} ], [ '--sharedir', '/extension' ])
	{
		my ($from) = PostgreSQL::Test::Utils::run_command([ 'pg_config', $files->[0] ]);
		PostgreSQL::Test::Utils::system_or_bail('install', glob("$from$files->[1]/snowflake*"),
			$self->config_data($files->[0]) . $files->[1]);
	}
	return;
}

# Runs pg_upgrade into this new server, and starts it. The old one stays stopped.
sub upgrade_from
{
	my ($self, $old) = @_;
	$self->sql('DROP EXTENSION snowflake');
	$_->stop for $old, $self;
	$old->command_ok([ $old->config_data('--bindir') . '/pg_checksums', '--enable', $old->data_dir ],
		'checksums are on, as they are from version 18')
	  if $old->pg_version < 18 && $self->pg_version >= 18;
	$self->command_ok(
		[ $self->config_data('--bindir') . '/pg_upgrade', '-U', 'postgres', '-s', $self->host,
			'-b', $old->config_data('--bindir'), '-d', $old->data_dir, '-p', $old->port,
			'-B', $self->config_data('--bindir'), '-D', $self->data_dir, '-P', $self->port ],
		'pg_upgrade runs')
	  or diag map { slurp_file($_) =~ /^.*error.*\n/img } glob $self->data_dir . '/pg_upgrade_output.d/*/log/*dump*.log';
	return $self->start;
}

# Without the random key of \restrict, so that two dumps can be compared.
sub dump_of
{
	my ($self, $database, @options) = @_;
	IPC::Run::run([ 'pg_dump', @options, '-d', $self->connstr($database) ], '>', \my $dump) or croak 'pg_dump failed';
	return $dump =~ s/^\\(un)?restrict .*$//mgr;
}

sub configure
{
	my ($self, @lines) = @_;
	$self->append_conf('postgresql.conf', join "\n", @lines);
	return;
}

# Returns once new connections see the lines.
sub reconfigure
{
	my ($self, @lines) = @_;
	my $before = $self->sql('SELECT pg_conf_load_time()');
	$self->configure(@lines);
	$self->reload;
	$self->wait_for("SELECT pg_conf_load_time() <> '$before'");
	return;
}

# Clock.pm says what a reading is. A server that had the real clock keeps it until it starts again.
sub set_clock
{
	my ($self, $reading) = @_;
	return ($self->{clock} //= Clock->new)->set_to($reading);
}

sub clock { my ($self) = @_; return $self->{clock} }

sub start
{
	my ($self, @options) = @_;
	local %ENV = (%ENV, $self->clock ? (TZ => 'UTC', map { split /=/, $_, 2 } $self->clock->environment) : ());
	return $self->SUPER::start(@options);
}

sub restart
{
	my ($self) = @_;
	$self->stop;
	return $self->start;
}

# With these settings on the server's command line.
sub restart_with
{
	my ($self, @settings) = @_;
	$self->stop;
	PostgreSQL::Test::Utils::system_or_bail(qw(pg_ctl start -w -D), $self->data_dir, '-l', $self->logfile,
		'-o', join q{ }, map { "-c $_" } 'cluster_name=' . $self->name, @settings);
	return $self->_update_pid(1);
}

# Kills one process, and returns once the postmaster has started the others again. It takes
# restart_after_crash = on.
sub crash_backend
{
	my ($self) = @_;
	my $position = -s $self->logfile;
	wait_until('a process is hit', sub { kill 'KILL', ($self->processes('checkpointer'))[0] // () });
	return $self->wait_for_log(qr/reinitializing.*ready to accept/s, $position);
}

# The postmaster and its children, or those children whose title matches.
sub processes
{
	my ($self, $title) = @_;
	my @filter = defined $title ? ('-f', $title) : ();
	IPC::Run::run([ 'pgrep', '-P', $self->{_pid}, @filter ], '>', \my $children);
	return (defined $title ? () : $self->{_pid}), split q{ }, $children;
}

# A frozen server could not be stopped, and would outlive a test that ends early.
my @frozen;
END { local $? = 0; $_->thaw for grep { $_->{_pid} } @frozen }

# Stops the postmaster first, so that it starts no child that we miss.
sub freeze
{
	my ($self) = @_;
	push @frozen, $self;
	kill 'STOP', $self->{_pid};
	kill 'STOP', $self->processes;
	return;
}

sub thaw
{
	my ($self) = @_;
	kill 'CONT', $self->processes;
	return;
}

# kill -9 for every process, so that none gets to write anything more.
sub crash
{
	my ($self) = @_;
	$self->freeze;
	my @processes = $self->processes;
	kill 'KILL', @processes;
	$self->{_pid} = undef;
	wait_until('the server is gone', sub { !kill 0, @processes });
	return;
}

# A psql that cannot connect may be gone before it is handed its input, which IPC::Run takes for a
# fault. An input that fits the pipe is written at once, so none of it has run, and we try again.
sub psql
{
	my ($self, $database, $sql, @options) = @_;
	my ($wants_output, @result) = wantarray;
	my $run = sub { $self->SUPER::psql($database, $sql, @options) };
	until (@result = eval { $wants_output ? $run->() : scalar $run->() })
	{
		croak $@ if $@ !~ /Broken pipe/ || length $sql > POSIX::PIPE_BUF;
	}
	return $wants_output ? @result : $result[0];
}

sub sql
{
	my ($self, $sql, $database) = @_;
	return $self->safe_psql($database // 'postgres', $sql);
}

# All that the server said besides results, with SQLSTATEs.
sub complaint
{
	my ($self, $sql, $database) = @_;
	my (undef, undef, $stderr) =
	  $self->psql($database // 'postgres', $sql, extra_params => [qw(-v VERBOSITY=verbose)]);
	return $stderr;
}

sub wait_for
{
	my ($self, $condition, $database) = @_;
	wait_until($condition, sub { ($self->psql($database // 'postgres', $condition))[1] eq 't' });
	return;
}

sub session
{
	my ($self, $database) = @_;
	return $self->background_psql($database // 'postgres',
		on_error_stop => 0, extra_params => [qw(-v VERBOSITY=verbose)]);
}

# Starts a script, and returns a function that waits for its output and its complaints.
sub launch
{
	my ($self, $sql, $database) = @_;
	my ($stdout, $stderr);
	my $run = IPC::Run::start(
		[ qw(psql -XAtq -v VERBOSITY=verbose -d), $self->connstr($database // 'postgres'), '-c', $sql ],
		'<', \undef, '>', \$stdout, '2>', \$stderr,
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	return sub {
		$run->finish;
		chomp $stdout;
		return wantarray ? ($stdout, $stderr) : $stdout;
	};
}

# Runs the SQL over and over on several connections, until the returned function is called. That
# gives the clients' complaints.
sub load
{
	my ($self, $clients, $sql) = @_;
	my $script = $self->basedir . '/load' . ++$self->{loads};
	append_to_file($script, $sql);
	my $stderr;
	my $run = IPC::Run::start(
		[ qw(pgbench -n -T 600 -c), $clients, '-f', $script, $self->connstr('postgres') . ' application_name=pgbench' ],
		'<', \undef, '>', '/dev/null', '2>', \$stderr);
	$self->wait_for(
		"SELECT count(*) >= $clients FROM pg_stat_activity WHERE application_name = 'pgbench' AND query <> ''");
	return sub {
		$run->signal('TERM');
		$run->finish;
		$self->wait_for(q{SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'});
		return $stderr;
	};
}

# Returns once its span ends more than that many seconds later than it does now.
sub await_renewal
{
	my ($self, $seconds) = @_;
	my $end = $self->sql('SELECT coalesce(max(leased_until), now()) FROM snowflake_stats');
	return $self->wait_for("SELECT max(leased_until) > timestamptz '$end' + '$seconds s' FROM snowflake_stats");
}

sub next_id
{
	my ($self, $database) = @_;
	return $self->sql('SELECT snowflake_nextval()', $database);
}

sub first_id_after_refusals
{
	my ($self) = @_;
	my $id;
	wait_until('an ID is issued', sub { $id = ($self->psql('postgres', 'SELECT snowflake_nextval()'))[1] });
	return $id;
}

sub issues_above
{
	my ($self, $old_id, $name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;    ## no critic (ProhibitPackageVars)
	croak "not an ID: $old_id" if $old_id !~ /^\d+\z/;
	return cmp_ok($self->next_id($database), '>', $old_id, $name);
}

sub checked
{
	my ($self, $name) = @_;
	return $self->sql("SELECT status || ': ' || detail FROM snowflake_check() WHERE name = '$name'");
}

# Returns the process that waits. Wait events have names of their own from version 17.
sub await_waiter
{
	my ($self, $event) = @_;
	my $name = $self->pg_version >= 17 ? $event : 'Extension';
	my $query = "SELECT pid FROM pg_stat_activity WHERE wait_event = '$name' LIMIT 1";
	my $pid;
	wait_until("a backend waits on $name", sub { $pid = $self->sql($query) });
	return $pid;
}

sub cancel_waiter
{
	my ($self, $event) = @_;
	return $self->sql('SELECT pg_cancel_backend(' . $self->await_waiter($event) . ')');
}

1;
