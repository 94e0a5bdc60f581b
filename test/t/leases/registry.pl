# The registry's tables: when they are made, whose they may be, and their way through dumps.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('registry');
my $now = '(extract(epoch FROM clock_timestamp()) * 1000)::bigint';
my $tables = q{SELECT count(*) FROM pg_tables WHERE tablename LIKE 'snowflake%'};
my $leases = 'SELECT shard, holder, holder_id, span_start, span_end FROM snowflake_leases ORDER BY shard';
my $requests = 0;

sub request
{
	my ($holder, $shards, $schema) = @_;
	return sprintf q{%s.snowflake_lease(md5('%s')::uuid, '%2$s', %d, '%s', false, 30000, %s, 0)},
	  $schema // 'public', $holder, ++$requests, $shards, $now;
}

sub ask
{
	my ($holder, $shards, $database) = @_;
	return $server->sql(
		q{SELECT concat_ws(' ', first_shard, last_shard, held_by, CASE WHEN fence > 0 THEN 'fenced' END) FROM }
		  . request($holder, $shards), $database);
}

sub new_database
{
	my ($name) = @_;
	$server->sql("CREATE DATABASE $name OWNER keeper");
	$server->sql('CREATE EXTENSION snowflake', $name);
	return;
}

$server->sql('CREATE ROLE keeper LOGIN; CREATE ROLE guest LOGIN');
new_database('main');
is($server->sql("TABLE snowflake_leases; $tables", 'main'), 0, 'a database that is no registry has no table');
like($server->complaint('SELECT snowflake_revoke_lease(1)', 'main'), qr/55000: shard 1 is not leased/, 'nor a lease to revoke');
is(ask('a', '{[0,9]}', 'main'), '0 9', 'the first request makes it one');
is(ask('b', '{[5,14]}', 'main'), "5 9 a\n10 14", 'which serves the next');
is($server->sql('SELECT count(*) FROM snowflake_registry_shards', 'main'), 2, 'with a row for each run of shards');
like($server->complaint('SET ROLE guest; SELECT snowflake_revoke_lease(1)', 'main'), qr/42501/, 'revoking takes a grant');

for my $bad (
	[ '22023: cannot lease shards', request('a', '{[0,65536]}') ],
	[ '22023: cannot lease shards', request('a', '{[0,)}') ],
	[ '22023: .*nil UUID', request('a', '{}') =~ s/md5\('a'\)/repeat('0', 32)/r ],
	[ '22023: time 9223372036854775807', request('a', '{}') =~ s/0\)$/9223372036854775807)/r ],
	[ '55000: .*out of date', request('a', '{}') =~ s/'a', \d+/'a', 1/r ],
	[ '22003: shard 65536', 'snowflake_revoke_lease(65536)' ])
{
	like($server->complaint("SELECT FROM $bad->[1]", 'main'), qr/$bad->[0]/, "refused with $bad->[0]");
}
like($server->complaint('BEGIN READ ONLY; SELECT FROM ' . request('a', '{}'), 'main'), qr/25006/, 'and with 25006');

my $race = $server->basedir . '/race.sql';
PostgreSQL::Test::Utils::append_to_file($race,
	"SELECT FROM snowflake_lease(gen_random_uuid(), 'racer', 1, '{[0,999]}', true, 30000, $now, 0)");
new_database('race');
$server->command_ok([ qw(pgbench -n -c 8 -t 25 -f), $race, 'race' ], 'eight holders at a time race for shards');
is($server->sql('SELECT count(*), count(DISTINCT holder_id) FROM snowflake_leases', 'race'), '200|200', 'each has its own');

# Dumps
my $before = $server->sql($leases, 'main');
my $dump = $server->basedir . '/dump';
$server->command_ok([ qw(pg_dump -U guest -Fc -f), $dump, 'main' ], 'any role dumps a registry');
for my $way ([ 'plain', () ], [ 'parallel', '-j3' ], [ 'by_owner', qw(-U keeper --no-comments) ])
{
	my ($name, @options) = @{$way};
	new_database($name);
	$server->command_ok([ qw(pg_restore --exit-on-error -d), $name, @options, $dump ], "a restore: $name");
	is($server->sql($leases, $name), $before, 'has the leases');
	is(ask('a', '{[0,9]}', $name), '0 9 fenced', 'and knows that it was restored');
}
$server->sql('VACUUM (FULL, FREEZE)', 'main');
is(ask('a', '{[0,9]}', 'main'), '0 9', 'a vacuum is no restore');
$server->sql('CREATE DATABASE copied TEMPLATE main');
is(ask('a', '{[0,9]}', 'copied'), '0 9 fenced', 'a copy is');

# The copy of its files lacks a grant.
$server->stop;
$server->backup_fs_cold('files');
$server->start;
my $lost_end = $server->sql('SELECT span_end_ms FROM ' . request('c', '{[20,20]}'), 'main');
my $copy = Server->create('copy', copy_of => $server, backup => 'files');
my $fence = $copy->sql('SELECT span_start_ms FROM ' . request('d', '{[20,20]}'), 'main');
cmp_ok($fence, '>=', $lost_end, 'a registry that starts from its files grants above what they may lack');
is($copy->sql('SELECT fence FROM ' . request('d', '{[20,20]}'), 'main'), $fence, 'and sets that fence once');
$copy->stop;

my $rows_of_1_0 = "COPY snowflake_lease_shards (shard, holder, start_ms) FROM stdin;\n7\t\\N\t4000000000000\n\\.\n";
new_database('imported');
$server->sql("SET ROLE keeper; $rows_of_1_0", 'imported');
is($server->sql('SELECT span_start_ms, fence > 0 FROM ' . request('a', '{[7,7]}'), 'imported'),
	'4000000000000|t', 'the owner restores the rows of 1.0');
like($server->complaint($rows_of_1_0, 'imported'), qr/55000: .*already a lease registry/, 'but not over a registry in use');

# Tables that others made or changed
new_database('planted');
$server->sql(
	q{GRANT CREATE ON SCHEMA public TO guest; SET ROLE guest;
	  CREATE TABLE snowflake_registry_holders (id uuid PRIMARY KEY)}, 'planted');
like($server->complaint('SELECT FROM ' . request('a', '{[0,0]}'), 'planted'),
	qr/42501: .*snowflake_registry_holders.*guest/, 'a planted table is refused');

$server->sql(
	q{SET ROLE keeper;
	  CREATE FUNCTION caught() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''ran as %'', current_user; END';
	  CREATE TRIGGER caught BEFORE INSERT OR UPDATE ON snowflake_registry_holders EXECUTE FUNCTION caught()}, 'main');
is(ask('a', '{[0,9]}', 'main'), '0 9 fenced', q{the owner's trigger is not run with the caller's rights});
for my $damage (
	'CREATE INDEX ON snowflake_registry_holders (lower(name))',
	'ALTER TABLE snowflake_registry_holders ALTER name TYPE integer USING 1',
	'ALTER TABLE snowflake_registry_holders DROP CONSTRAINT snowflake_registry_holders_pkey',
	'ALTER TABLE snowflake_registry_shards SET UNLOGGED',
	'ALTER TABLE snowflake_registry_shards ALTER holder DROP NOT NULL; UPDATE snowflake_registry_shards SET holder = NULL',
	'UPDATE snowflake_registry_shards SET last_shard = 70000',
	'DROP TABLE snowflake_registry_fence')
{
	like($server->complaint("BEGIN; $damage; SELECT FROM " . request('a', '{[0,9]}'), 'main'),
		qr/55000: .*damaged/, "an error after $damage");
}
$server->sql('ALTER SCHEMA public RENAME TO moved; CREATE SCHEMA public', 'main');
is($server->sql('SELECT last_shard FROM ' . request('a', '{[0,9]}', 'moved'), 'main'), 9, 'the schema can be renamed');

done_testing();
