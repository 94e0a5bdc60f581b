# Three members under Patroni, with one configuration and their leases in its etcd.
# Suite: counterparts
# Needs: patroni python3-etcd etcd-server etcd-client libcurl4-openssl-dev nlohmann-json3-dev
use strict;
use warnings;
use Etcd;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file system_or_bail);
use Server;
use Test::More;

my $etcd = Etcd->create('etcd');
my @members = map { Server->new($_) } qw(one two three);

END
{
	local $? = 0;
	for my $member (@members)
	{
		end_program($member, $_) for qw(client patroni);
		$member->_update_pid(-1);    # so that the server is stopped
	}
}

sub file_of { my ($member, $name) = @_; return $member->basedir . "/$name" }

sub end_program
{
	my ($member, $program) = @_;
	my $pid = delete $member->{$program} // return;
	kill 'KILL', $pid;
	return waitpid $pid, 0;
}

sub start_patroni
{
	my ($member) = @_;
	$member->{patroni} = Etcd::spawn('patroni_' . $member->name, 'patroni', file_of($member, 'patroni.yml'));
	return;
}

sub patronictl
{
	my ($command, @arguments) = @_;
	return system_or_bail('patronictl', '-c', file_of($members[0], 'patroni.yml'), $command, 'main', '--force', @arguments);
}

# Each member has a client of its own, which writes whenever that member lets it and keeps the IDs.
sub start_client
{
	my ($member) = @_;
	append_to_file(file_of($member, 'client.sql'),
		"INSERT INTO events SELECT snowflake_nextval_batch(100) RETURNING id \\watch 0.05\n");
	append_to_file(file_of($member, $_), q{}) for qw(ids errors);
	$member->{client} = Etcd::spawn('clients', 'sh', '-c', 'while sleep 0.3; do psql -XAtq -f "$1" "$2" >>"$3" 2>>"$4"; done',
		'client', file_of($member, 'client.sql'), $member->connstr('postgres'), map { file_of($member, $_) } qw(ids errors));
	return;
}

sub writes
{
	my ($member) = @_;
	my $goal = (-s file_of($member, 'ids')) + 20_000;
	Server::wait_until($member->name . ' writes', sub { -s file_of($member, 'ids') > $goal });
	return;
}

sub promoted
{
	my (@candidates) = @_;
	my $leader;
	my $is_primary = sub { ($_->psql('postgres', 'SELECT pg_is_in_recovery()'))[1] eq 'f' };
	Server::wait_until('there is a leader', sub { ($leader) = grep { $is_primary->() } @candidates });
	return $leader;
}

sub others { my ($member) = @_; return grep { $_ != $member } @members }

sub all_follow
{
	my ($leader) = @_;
	return $leader->wait_for(q{SELECT count(*) = 2 FROM pg_stat_replication WHERE state = 'streaming'});
}

for my $member (@members)
{
	my ($name, $port, $data, $sockets, $hosts) = ($member->name, $member->port, $member->data_dir, $member->host, $etcd->hosts);
	my $api = '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port();
	append_to_file(file_of($member, 'patroni.yml'), <<~"YAML");
		scope: main
		name: $name
		restapi: {listen: '$api', connect_address: '$api'}
		etcd3: {hosts: '$hosts'}
		watchdog: {mode: 'off'}
		bootstrap:
		  initdb: [no-sync, {auth: trust}]
		  dcs:
		    ttl: 8
		    loop_wait: 1
		    retry_timeout: 3
		    maximum_lag_on_failover: 1000000000
		    postgresql:
		      use_pg_rewind: true
		      parameters: {snowflake.shard_id: 5, fsync: 'off', shared_buffers: 32MB, dynamic_shared_memory_type: mmap}
		postgresql:
		  listen: 127.0.0.1:$port
		  connect_address: 127.0.0.1:$port
		  data_dir: $data
		  pgpass: $data.pgpass
		  basebackup: [no-sync, {checkpoint: fast}]
		  authentication: {superuser: {username: postgres}, replication: {username: postgres}}
		  parameters: {unix_socket_directories: '$sockets'}
		YAML
	start_patroni($member);
}
my @leaders = promoted(@members);
all_follow($leaders[0]);

# Patroni loses a change of configuration that comes while a member is still being set up.
for my $name (map { $_->name } @members)
{
	Server::wait_until("$name is set up", sub { slurp_file(Etcd::log_file("patroni_$name")) =~ /no action/ });
}
$leaders[0]->sql('CREATE EXTENSION snowflake; CREATE TABLE events (id bigint PRIMARY KEY)');
start_client($_) for @members;
writes($leaders[0]);

# The steps of the manual.
patronictl('edit-config', '--pg', 'shared_preload_libraries=snowflake', '--pg', 'snowflake.registry=' . $etcd->url);
$_->wait_for(q{SELECT detail ~ 'restart is pending' FROM snowflake_check() WHERE name = 'lease'}) for @members;
writes($leaders[0]);
is(slurp_file(file_of($leaders[0], 'errors')), q{}, 'turning leases on stops no write');
patronictl('restart');
writes($leaders[0]);
like($leaders[0]->checked('lease'), qr/^ok: shards leased: 1/, 'after the restart, the leader has the lease');

all_follow($leaders[0]);
push @leaders, (others($leaders[0]))[0];
patronictl('switchover', '--candidate', $leaders[1]->name);
writes($leaders[1]);
is($leaders[1]->sql('SELECT clock_rollbacks FROM snowflake_stats'), 0, 'a switchover hands the lease over with no skip');

# The leader dies with writes that no standby has.
all_follow($leaders[1]);
$leaders[1]->_update_pid(1);
kill 'STOP', $leaders[1]->processes('walsender');
writes($leaders[1]);
end_program($leaders[1], 'patroni');
$leaders[1]->crash;
push @leaders, promoted(others($leaders[1]));
writes($leaders[2]);
start_patroni($leaders[1]);
all_follow($leaders[2]);
like(slurp_file(Etcd::log_file('patroni_' . $leaders[1]->name)),
	qr/pg_rewind exit code=0/, 'after kill -9 another leads, and the old leader is rewound');

# Patroni dies, and its server runs on.
end_program($leaders[2], 'patroni');
push @leaders, promoted(others($leaders[2]));
like($leaders[3]->complaint('SELECT snowflake_nextval()'),
	qr/55S03: shard 5 is leased to main .*:${\ $leaders[2]->port}/, 'an old primary that runs on locks the new one out');
writes($leaders[2]);
$leaders[3]->sql('SELECT snowflake_revoke_lease(5)');
writes($leaders[3]);
$leaders[2]->wait_for('SELECT lease_losses = 1 FROM snowflake_stats');
like($leaders[2]->complaint('SELECT snowflake_nextval()'), qr/55S03/, 'until its lease is revoked');

my (%maker, $count, @turns);
for my $member (@members)
{
	my @ids = slurp_file(file_of($member, 'ids')) =~ /^(\d{18,})\n/mg;
	$count += @ids;
	@maker{@ids} = ($member->name) x @ids;
}
for my $name (@maker{ sort { $a <=> $b } keys %maker })
{
	push @turns, $name if !@turns || $turns[-1] ne $name;
}
is(scalar keys %maker, $count, "none of the $count IDs is a duplicate");
is("@turns", join(q{ }, map { $_->name } @leaders), q{each leader's IDs are above all of those before it});

done_testing();
