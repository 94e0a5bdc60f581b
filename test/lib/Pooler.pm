# PgBouncer in transaction mode, in front of a test server. A test that uses it says "Needs: pgbouncer".
package Pooler;

use strict;
use warnings;
use IPC::Run;
use PostgreSQL::Test::Utils qw(append_to_file);
use Server;

my @started;

# Every database is served, and every login becomes one role. Options: user (that role, or else postgres),
# size (the server connections for each database, or else 1), and conf (more lines of pgbouncer.ini).
sub start
{
	my ($class, $server, %options) = @_;
	my $self = bless { host => $server->host, port => PostgreSQL::Test::Cluster::get_free_port() }, $class;
	my $folder = PostgreSQL::Test::Utils::tempdir();
	append_to_file("$folder/pgbouncer.ini", join "\n",
		'[databases]', "* = host=$self->{host} port=" . $server->port . ' user=' . ($options{user} // 'postgres'),
		'[pgbouncer]', "unix_socket_dir = $self->{host}", "listen_port = $self->{port}", 'auth_type = any',
		'pool_mode = transaction', 'default_pool_size = ' . ($options{size} // 1), @{ $options{conf} // [] }, q{});
	local $ENV{PATH} = "$ENV{PATH}:/usr/sbin";
	push @started, IPC::Run::start([ 'pgbouncer', "$folder/pgbouncer.ini" ], '<', \undef, '>&', "$folder/log");
	Server::wait_until('PgBouncer listens', sub { -S "$self->{host}/.s.PGSQL.$self->{port}" });
	return $self;
}

sub host { my ($self) = @_; return $self->{host} }
sub port { my ($self) = @_; return $self->{port} }

sub connstr
{
	my ($self, $database) = @_;
	return "host=$self->{host} port=$self->{port} dbname=" . ($database // 'postgres');
}

END { local $? = 0; $_->kill_kill for @started }

1;
