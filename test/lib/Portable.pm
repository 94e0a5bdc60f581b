# A test server with the portable edition and no extension. The ordinary role "app" owns the
# database postgres, has run the file there, and has set shard 5.
package Portable;

use strict;
use warnings;
use parent 'Server';

use IPC::Run;
use PostgreSQL::Test::Utils qw(slurp_file);

sub path
{
	my ($name) = @_;
	return "$ENV{SOURCE_DIR}/src/portable/" . ($name // 'snowflake.sql');
}

sub script { return slurp_file(path()) }

sub create
{
	my ($class, $name, %options) = @_;
	return $class->SUPER::create($name, %options) if $options{copy_of};
	my $self = $class->SUPER::create($name, %options, conf => [ q{snowflake.shard_id = ''}, @{ $options{conf} // [] } ]);
	$self->sql('CREATE ROLE app LOGIN; DROP DATABASE postgres', 'template1');
	$self->install('postgres');
	return $self;
}

sub standby
{
	my ($self, @arguments) = @_;
	return bless $self->SUPER::standby(@arguments), ref $self;
}

# In a new database, after the SQL, if there is any.
sub install
{
	my ($self, $database, $sql) = @_;
	$self->sql("CREATE DATABASE $database OWNER app", 'template1');
	$self->sql($sql, $database) if $sql;
	$self->as(app => script() . 'SELECT public.snowflake_set_shard(5::bigint)', $database);
	return $database;
}

sub as
{
	my ($self, $role, $sql, $database) = @_;
	return $self->sql("SET SESSION AUTHORIZATION $role; $sql", $database);
}

sub complaint_as
{
	my ($self, $role, $sql, $database) = @_;
	return $self->complaint("SET SESSION AUTHORIZATION $role; $sql", $database);
}

# An ID that a committed transaction has stored.
sub stored_id
{
	my ($self, $database) = @_;
	return $self->sql(
		'SET client_min_messages = error; CREATE TABLE IF NOT EXISTS stored (id bigint PRIMARY KEY);
		 INSERT INTO stored SELECT snowflake_id() RETURNING id', $database);
}

# Runs psql -f on a file of src/portable, as a user would, and gives its complaints.
sub run_file
{
	my ($self, $name, $database, @options) = @_;
	IPC::Run::run([ qw(psql -Xq -v VERBOSITY=verbose -d), $self->connstr($database), @options, '-f', path($name) ],
		'<', \undef, '>', '/dev/null', '2>', \my $stderr);
	return $stderr;
}

1;
