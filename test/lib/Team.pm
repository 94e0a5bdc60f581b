# A server as docs/frameworks.md sets it up, and a team that is no superuser on it.
package Team;

use strict;
use warnings;
use Exporter 'import';
use IPC::Run;
use Server;
use Test::More;

our @EXPORT_OK = qw(create_team_server run_steps);

# The database "app" and the template "with_snowflake" have the extension in the schema, and the
# layout. The template "without_layout" has only the extension.
sub create_team_server
{
	my ($schema, $layout) = @_;
	my $server = Server->create('main');
	$server->sql('CREATE ROLE team LOGIN CREATEDB; CREATE DATABASE without_layout IS_TEMPLATE true');
	$server->sql(
		"CREATE SCHEMA IF NOT EXISTS $schema; GRANT USAGE ON SCHEMA $schema TO PUBLIC;
		 CREATE EXTENSION snowflake SCHEMA $schema", 'without_layout');
	$server->sql('CREATE DATABASE with_snowflake TEMPLATE without_layout IS_TEMPLATE true');
	$server->sql("SELECT $schema.snowflake_set_layout('$layout')", 'with_snowflake');
	$server->sql('CREATE DATABASE app TEMPLATE with_snowflake OWNER team');
	return $server;
}

# Runs a program in a copy of test/frameworks. Each line "ok NAME" or "not ok NAME" is a result.
sub run_steps
{
	my ($server, $count, $folder, @command) = @_;
	my $copy = $server->basedir . '/frameworks';
	PostgreSQL::Test::Utils::system_or_bail(qw(cp -R), "$ENV{SOURCE_DIR}/test/frameworks", $copy);
	local %ENV = (%ENV, PGHOST => $server->host, PGPORT => $server->port, PGUSER => 'team', PGDATABASE => 'app');
	my $has_run = IPC::Run::run(\@command, '<', \undef, '>&', \my $output, init => sub { chdir "$copy/$folder" });
	note $output;
	my @results = $output =~ /^((?:not )?ok .*)/mg;
	ok(/^ok/, s/^(not )?ok //r) for @results;
	return ok($has_run && @results == $count, "all $count steps have run") || diag $output;
}

1;
