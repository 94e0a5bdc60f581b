# However the library loads, a connection has the settings that preloading gives, or makes no IDs.
use strict;
use warnings;
use Server;
use Test::More;

my $late = Server->create('late');
my $preloaded = Server->create('preloaded', conf => ['shared_preload_libraries = snowflake']);
my @both = ($late, $preloaded);

# The administrator's value, and another that a connection asks for.
my %values = (
	shard_id => [ 6, 7 ],
	shards => [ '5-7', '0-9' ],
	on_clock_rollback => [qw(error wait)],
	max_clock_wait => [qw(7s 8s)],
	max_clock_jump => [qw(1h 10s)],
	max_lead => [qw(2s 3s)],
	lease_period => [qw(40s 50s)],
	registry => [ map { 'host=' . $late->basedir . "/$_" } qw(nowhere elsewhere) ]);
my @names = sort keys %values;
my $all = join q{, }, map { "current_setting('snowflake.$_')" } @names;

$_->sql(
	qq{CREATE ROLE app LOGIN; CREATE ROLE boss LOGIN SUPERUSER;
	   CREATE TABLE ids WITH (parallel_workers = 2) AS SELECT 1::bigint AS id; GRANT SELECT ON ids TO app;
	   CREATE FUNCTION wrapped(id bigint) RETURNS timestamptz LANGUAGE plpgsql PARALLEL SAFE
	       AS 'BEGIN RETURN snowflake_timestamp(id); END';
	   CREATE FUNCTION seen() RETURNS text SECURITY DEFINER RETURN concat_ws(' ', $all)}) for @both;

my $parallel = 'SET parallel_setup_cost = 0; SET jit = off; '
  . 'SET parallel_leader_participation = off;';
my $scan = 'SELECT FROM ids WHERE wrapped(id) IS NULL;';
like($late->sql("$parallel EXPLAIN $scan"), qr/Gather/, 'the scan is parallel');
my %ways = (
	'a call' => q{},
	'a parallel leader' => "$parallel SET max_parallel_workers = 0; $scan",
	'a parallel worker' => "$parallel $scan");

# The settings once the generator is ready, or nothing if it or the connection is refused.
sub settings_of
{
	my ($server, $role, $option, $sql) = @_;
	local $ENV{PGOPTIONS} = $option;
	my (undef, $output) = $server->psql(
		'postgres', "$sql; SELECT seen() FROM (SELECT count(*) FROM snowflake_nextval_batch(0, 6)) ready",
		on_error_stop => 0, extra_params => [ '-U', $role ]);
	return $output;
}

sub compare
{
	my ($source) = @_;
	my @attempts = ([ app => q{}, q{} ]);
	for my $role (qw(app boss))
	{
		push @attempts, [ $role, q{}, join q{}, map { "SET snowflake.$_ = '$values{$_}[1]';" } @names ];
		push @attempts, map { [ $role, "-c snowflake.$_=$values{$_}[1]", q{} ] } @names;
	}
	push @attempts, [ boss => '-c snowflake.max_clock_jump=soon', 'SET snowflake.on_clock_rollback = eror;' ];

	my %differences = map { $_ => [] } keys %ways;
	for my $attempt (@attempts)
	{
		my ($role, $option, $sql) = @{$attempt};
		# With preloading, an option that is not allowed ends the connection.
		my $expected = settings_of($preloaded, @{$attempt});
		for my $way (keys %ways)
		{
			my $found = settings_of($late, $role, $option, "$sql $ways{$way}");
			push @{ $differences{$way} }, "@{$attempt}: '$found', not '$expected'" if $found ne $expected;
		}
	}
	is_deeply($differences{$_}, [], "values from $source, loaded by $_") for sort keys %ways;
	return;
}

my @settings = map { "snowflake.$_=$values{$_}[0]" } @names;
$_->restart_with(@settings) for @both;
is(settings_of($late, app => q{}, q{}), join(q{ }, map { $values{$_}[0] } @names), 'the values arrive');
compare('the command line');
{
	local $ENV{PGOPTIONS} = '-c snowflake.shards= -c snowflake.registry=';
	like($late->complaint('SELECT snowflake_nextval(9)'), qr/55000: .*snowflake.shards was lost.*HINT: .*options/s,
		'an option opens no shard');
}

for my $server (@both)
{
	$server->configure(map { s/=(.*)/ = '$1'/r } @settings);
	$server->restart;
}
# Nobody reloads this, so it is not the server's value.
$_->configure('snowflake.max_clock_jump = 5h') for @both;
compare('the file');

$_->sql("ALTER DATABASE postgres SET snowflake.max_clock_wait = '9s'; ALTER ROLE app SET snowflake.max_clock_jump = 77") for @both;
compare('the database and the role');
$preloaded->stop;

# Only a server that has not loaded the library accepts this.
$late->sql(q{ALTER ROLE app SET snowflake.shards = '0-9'});
is(settings_of($late, app => q{}, q{}), q{}, 'a value that no role may have makes no IDs');
$late->sql('ALTER DATABASE postgres RESET ALL; ALTER ROLE app RESET ALL');
$late->reconfigure(q{snowflake.registry = ''}, q{session_preload_libraries = snowflake});
like(settings_of($late, app => q{}, q{}), qr/ error /, 'loaded by session_preload_libraries');
is(settings_of($late, app => '-c snowflake.on_clock_rollback=wait', q{}), q{}, 'where an option overrides nothing either');
$late->reconfigure(q{session_preload_libraries = ''});

# A subscription's worker evaluates the defaults of columns that the publisher lacks.
$late->sql('CREATE DATABASE publisher');
$late->sql(
	q{CREATE TABLE owned AS SELECT 1 AS n; CREATE TABLE unowned AS TABLE owned;
	  CREATE PUBLICATION everything FOR ALL TABLES;
	  SELECT pg_create_logical_replication_slot('copy', 'pgoutput')}, 'publisher');
my $publisher = $late->connstr('publisher') =~ s/'//gr;
$late->sql(
	qq{CREATE TABLE owned (n int, id bigint DEFAULT snowflake_nextval());
	   CREATE TABLE unowned (n int, id bigint DEFAULT snowflake_nextval(9));
	   SET ROLE boss;
	   CREATE SUBSCRIPTION copy CONNECTION '$publisher user=postgres' PUBLICATION everything WITH (create_slot = off)});
$late->wait_for('SELECT count(*) = 1 FROM owned');
$late->wait_for_log(qr/shard 9 is not owned/);
is($late->sql('SELECT snowflake_shard(id), (SELECT count(*) FROM unowned) FROM owned'), '6|0',
	'loaded by a background worker');
$late->sql('ALTER SUBSCRIPTION copy DISABLE');

$late->reconfigure('snowflake.max_clock_jump = soon');
my $session = $late->session;
$session->query('SELECT snowflake_nextval()');
like($session->{stderr}, qr/22023: invalid value for snowflake.max_clock_jump: "soon"/,
	'a value that cannot be read does not become the default');
like($late->checked('shard_id'), qr/^error: invalid value/, 'the check says so');
is(settings_of($late, app => '-c snowflake.max_clock_jump=1', q{}), q{}, 'nor under an option');
$late->reconfigure('snowflake.max_clock_jump = 1h');
like(scalar $session->query('SELECT snowflake_nextval()'), qr/^\d+$/, 'a reload mends it');
$session->quit;

done_testing();
