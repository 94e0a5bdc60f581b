# A move of shards 4 to 7, by the scripts that docs/clusters.md prints, under an application that
# keeps a ledger.
package Move;

use strict;
use warnings;
use Carp;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my %blocks;
my @sections = split /^#+ (.*)\n/m, slurp_file("$ENV{SOURCE_DIR}/docs/clusters.md");
shift @sections;
while (my ($heading, $text) = splice @sections, 0, 2)
{
	$blocks{ $heading =~ s/^\d\. //r } = [ $text =~ /^```p?sql\n(.*?)^```/msg ];
}

sub address
{
	my ($server) = @_;
	return sprintf 'host=%s port=%d dbname=postgres user=postgres', $server->host, $server->port;
}

# A server with the manual's users and photos.
sub server
{
	my ($name, $shards, %options) = @_;
	my @conf = ("snowflake.shards = '$shards'", "snowflake.shard_id = " . ($shards =~ /(\d+)/)[0],
		'max_prepared_transactions = 2', 'wal_writer_delay = 10ms', @{ $options{conf} // [] });
	my $server = Server->create($name, %options, conf => \@conf);
	$server->sql($blocks{'A child lives with its parent'}[0]);
	return $server;
}

# The variables are the manual's, and a server stands for its connection string.
sub new
{
	my ($class, %variables) = @_;
	return bless { source_keeps => '0-3', target_has => '4-8', %variables }, $class;
}

# The same shards, the other way.
sub back
{
	my ($self) = @_;
	return Move->new(%{$self}, source => $self->{target}, target => $self->{source}, source_keeps => '8', target_has => '0-7');
}

# The scripts under a heading, or those of them with these numbers.
sub scripts
{
	my ($heading, @numbers) = @_;
	my @scripts = @{ $blocks{$heading} // croak "the manual has no $heading" };
	return join q{}, @numbers ? @scripts[@numbers] : @scripts;
}

# Returns output and complaints.
sub attempt
{
	my ($self, @step) = @_;
	return $self->attempt_script(scripts(@step));
}

sub with_variables
{
	my ($self, $script) = @_;
	my @variables = map { "\\set $_ '" . (ref $self->{$_} ? address($self->{$_}) : $self->{$_}) . "'\n" } keys %{$self};
	return join q{}, scripts('Moving a shard', 0), @variables, $script;
}

sub attempt_script
{
	my ($self, $script) = @_;
	my ($status, $output, $complaints) =
	  $self->{target}->psql('postgres', $self->with_variables($script), timeout => $PostgreSQL::Test::Utils::timeout_default);
	return $output, $status ? $complaints : q{};
}

sub step
{
	my ($self, @step) = @_;
	my ($output, $complaints) = $self->attempt(@step);
	croak "@step: $complaints" if $complaints;
	croak "@step: $output" if $output =~ /\|error\|/;
	return $output;
}

sub steps
{
	my ($self, @headings) = @_;
	$self->step($_) for @headings;
	return;
}

# Fills the source, and returns the application's server.
sub application
{
	my ($self, $name) = @_;
	$self->{source}->sql(
		q{INSERT INTO users SELECT snowflake_nextval(g % 8), 'user' FROM generate_series(1, 200) g;
		  INSERT INTO photos (user_id) SELECT id FROM users, generate_series(1, 5)});
	my $application = Server->create($name);
	$application->sql(slurp_file("$ENV{SOURCE_DIR}/scripts/demo-sql/ledger.sql"));
	$application->sql(sprintf q{CALL open_accounts('%s', '%s', 200)}, map { address($_) } @{$self}{qw(source target)});
	return $application;
}

sub start_writers
{
	my ($application) = @_;
	return $application->load(3, "CALL write();\n\\sleep 20 ms\n");
}

# Returns once five more writes to the moving shards have had that outcome.
sub await_writes
{
	my ($application, $outcome) = @_;
	my $latest = $application->sql('SELECT last_value FROM ledger_number_seq');
	return $application->wait_for("SELECT count(*) >= 5 FROM ledger WHERE number > $latest AND moves AND outcome = '$outcome'");
}

# `homes` are the servers that took the moving shards' writes, in turn.
sub audit
{
	my ($application, $homes, $name) = @_;
	return subtest $name => sub {
		my ($acknowledged, @faults) = split /[|]/, $application->sql('TABLE audit');
		note "$acknowledged writes were acknowledged";
		is("@faults", '0 0 0 0', 'no write is lost or there twice, no ID is repeated, and no other error came')
		  or diag $application->sql('SELECT outcome, count(*) FROM ledger GROUP BY 1');
		# A write that overlaps the next one in time tells nothing of their order.
		is( $application->sql(
				q{WITH done AS (SELECT * FROM ledger WHERE moves AND outcome = 'done')
				  SELECT string_agg(server, ' ' ORDER BY ended_at)
				  FROM (SELECT server, ended_at, lag(server) OVER (ORDER BY ended_at) AS before FROM done a
				        WHERE NOT EXISTS (SELECT FROM done b WHERE b.server <> a.server
				                          AND b.started_at > a.started_at AND b.ended_at < a.ended_at)) turns
				  WHERE server IS DISTINCT FROM before}),
			$homes, 'one server at a time took the writes');
	};
}

1;
