# Installing and updating the portable edition as an ordinary role, its rights, and its dumps.
use strict;
use warnings;
use Portable;
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

my $server = Portable->create('main', clock => '+0');
my $script = Portable::script();
$server->sql('CREATE ROLE web LOGIN; CREATE ROLE heir LOGIN');
sub create_database { my ($name, $owner) = @_; return $server->sql("CREATE DATABASE $name OWNER " . ($owner // 'app')) }
sub statuses { my ($database) = @_; return $server->as(web => q{SELECT string_agg(name, ' ') FROM snowflake_check() WHERE status <> 'ok'}, $database) }

create_database('fresh');
$server->sql('CREATE SCHEMA "My ids" AUTHORIZATION app', 'fresh');
my $old_strings = $server->pg_version->major < 19 ? 'SET standard_conforming_strings = off;' : q{};
is($server->as(app => qq{BEGIN; SET LOCAL search_path = "My ids"; $old_strings $script SHOW search_path; COMMIT}, 'fresh'),
	'"My ids"', 'the file installs into the current schema, and leaves the path as it was');
like($server->complaint('SELECT "My ids".snowflake_id()', 'fresh'), qr/55000.*snowflake_set_shard/s, 'with no shard, a call fails');
is($server->complaint_as(app => $script . q{SELECT 1 / count(*) FROM pg_proc WHERE proname = 'snowflake_check' HAVING count(*) = 1}, 'fresh'),
	q{}, 'a second run finds that schema');
is($server->sql('SELECT snowflake_shard(snowflake_id()); SET snowflake.shard_id = 6; SELECT snowflake_shard(snowflake_id())'),
	"5\n6", 'the setting wins over the recorded shard');
unlike($server->sql('EXPLAIN VERBOSE SELECT snowflake_portable.id_from(n, n) FROM generate_series(1::bigint, 2) n'),
	qr/id_from|word_id|is_current|checked_shard/, 'the usual way to an ID inlines');
like($server->complaint('SELECT snowflake_set_shard(8192)'), qr/22003/, 'a shard must fit the layout');
like($server->complaint(q{SET snowflake.shard_id = '8 - 15'; SELECT snowflake_id()}), qr/22023: .*"8 - 15".*takes no range.*single shard/s,
	'a range is refused');
like($server->complaint(q{SELECT snowflake_set_layout(format('javascript epoch=%s', (extract(epoch FROM now()) * 1000)::bigint - 600000)::snowflake_layout)}),
	qr/22023: .*epoch/, 'as is a layout whose IDs would be small today');

# As hosts set it up for their API's roles.
$server->install('hosted', join ';', map { "ALTER DEFAULT PRIVILEGES FOR ROLE app GRANT ALL ON $_ TO web" } qw(TABLES SEQUENCES FUNCTIONS SCHEMAS));
$server->as(app => q{SELECT snowflake_set_layout('instagram'); SELECT snowflake_set_old_keys(1e13::bigint);
	CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id(layout => 'instagram'),
	                     made timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, 'instagram')) STORED);
	GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO web}, 'hosted');
my $insert = 'INSERT INTO photos DEFAULT VALUES RETURNING id';
my $id = $server->as(web => $insert, 'hosted');
my @forbidden = (
	(map { "SELECT snowflake_$_" } 'set_shard(1)', q{set_layout('twitter')}, 'set_old_keys(1)', 'advance(1)', 'reset_horizon()', q{set_pool('9')}),
	(map { "SELECT setval('snowflake_portable.$_', 1)" } qw(word horizon)),
	(map { "SELECT snowflake_portable.$_" } 'pass_tick(1)', 'next_word()', 'slow_id(0, 1)', q{write_record('recorded_shard', 1::bigint)}),
	'BEGIN; LOCK snowflake_portable.gate', 'CREATE TABLE snowflake_portable.mine ()');
sub allowed { my ($database) = @_; return join '; ', grep { $server->complaint_as(web => $_, $database) !~ /42501/ } @forbidden }
is(allowed('hosted'), q{}, 'another role inserts, and can move nothing, whatever the default privileges');

for my $bump ('SELECT setval(%L, last_value + 1000) FROM %1$s', 'ALTER SEQUENCE %s RESTART %s')
{
	$server->sql(qq{SELECT format('$bump', schemaname || '.' || sequencename, coalesce(last_value, 0) + 1000) FROM pg_sequences
	                WHERE last_value IS NOT NULL \\gexec}, 'hosted');
	$server->issues_above($id, "IDs go on after $bump", 'hosted');
	is(statuses('hosted'), q{}, 'and all is well');
}
$server->sql('GRANT ALL ON ALL SEQUENCES IN SCHEMA snowflake_portable TO web', 'hosted');
is(statuses('hosted'), 'edition', 'the check finds a grant on the internal sequences');

$server->as(app => 'GRANT EXECUTE ON FUNCTION snowflake_advance TO heir; REVOKE ALL ON FUNCTION snowflake_to_base32 FROM PUBLIC', 'hosted');
my $state = q{SELECT snowflake_current_layout(), snowflake_old_keys(), snowflake_shard(snowflake_id()), array_agg(proacl::text ORDER BY oid)
	FROM pg_proc WHERE pronamespace = 'public'::regnamespace};
my $before = $server->sql($state, 'hosted');
my $open = $server->session('hosted');
$open->query_safe("SET lock_timeout = '1ms'; BEGIN; $insert");
$server->set_clock('-60');
my $newer = $script =~ s/'1\.\d+'/'1.10'/gr;
is($server->complaint_as(app => "SET lock_timeout = '1ms'; $_", 'hosted'), q{}, 'the file runs again, or a newer one, beside a writer') for $script, $newer;
$id = $open->query_safe("$insert; COMMIT");
$open->quit;
is($server->sql($state, 'hosted'), $before, 'and keeps the layout, the old keys, the shard and the grants');
is(allowed('hosted'), q{}, 'but for those on the internal sequences');
$server->issues_above($id, 'IDs go on', 'hosted');
like($server->run_file('snowflake.sql', 'hosted', qw(-U app)), qr/55000: this file is version/, 'an older file is refused');
like($server->sql(q{SELECT detail FROM snowflake_check() WHERE name = 'edition'}, 'hosted'), qr/1\.10/, 'and changes nothing');
like($server->run_file('snowflake.sql', 'postgres'), qr/42501: .* belongs to role app/, 'as is another role');

create_database($_) for qw(extended own);
$server->sql('CREATE EXTENSION snowflake', 'extended');
like($server->run_file('snowflake.sql', 'extended'), qr/55000: this database has the extension/, 'and a database with the extension');
like($server->complaint("CREATE SCHEMA IF NOT EXISTS $_; CREATE EXTENSION snowflake SCHEMA $_"), qr/55000: .* portable edition/,
	"which in turn refuses the portable edition, in schema $_") for qw(public other);
$server->as(app => 'CREATE FUNCTION snowflake_id() RETURNS bigint RETURN 1', 'own');
like($server->run_file('snowflake.sql', 'own', qw(-U app)), qr/42723.*Rename it/s, 'a function of the user\'s is not replaced');
is($server->sql(q{SELECT snowflake_id(), to_regnamespace('snowflake_portable')}, 'own'), '1|', 'and no half of the file stays');

$server->install('undone');
$server->sql(q{BEGIN; SELECT snowflake_set_layout('instagram'); SELECT snowflake_id(); ROLLBACK}, 'undone');
$open = $server->session('undone');
$open->query_safe('PREPARE read AS SELECT snowflake_timestamp(86400000::bigint << 12), snowflake_timestamp(1e12::bigint) IS NULL; EXECUTE read');
$server->sql(q{SET timezone = 'Asia/Kolkata'; SET datestyle = 'SQL, DMY'; SELECT snowflake_set_layout('javascript epoch=2024-03-04')}, 'undone');
like($open->query_safe('EXECUTE read'), qr/^2024-03-05 00:00:00\+00\|f/, 'a layout that was rolled back leaves no trace, and plans follow a new one');
$server->sql('SELECT snowflake_set_old_keys(1e12::bigint)', 'undone');
like($open->query_safe('EXECUTE read'), qr/^\|t/, 'as they follow the old keys');
$open->quit;
$id = $server->stored_id('undone');
$server->sql('SET client_min_messages = error; DROP SCHEMA public CASCADE', 'undone');
$server->as(app => "CREATE SCHEMA public; $script", 'undone');
is($server->sql("SELECT snowflake_id() > $id, snowflake_current_layout() = 'javascript epoch=2024-03-04'", 'undone'),
	't|t', 'after a tool has dropped the schema public, the file puts the functions back');

$open = $server->session;
$open->query_safe('BEGIN; SELECT snowflake_id(9)');
like($server->complaint(q{SET statement_timeout = '800ms'; BEGIN; SELECT snowflake_set_pool('9'); SET CONSTRAINTS ALL IMMEDIATE}), qr/57014|55P03/, 'a pool waits for a transaction that has made IDs');
$open->query_safe('COMMIT; BEGIN; SELECT 1');
$server->sql(q{SELECT snowflake_set_pool('9', '1 min')});
$open->query('SELECT snowflake_id(9)');
like($open->{stderr}, qr/55S03/, 'and one that is open then makes none on the pool\'s shards');
$open->quit;
my (undef, undef, $span_end) = split /[|]/, $server->sql('CALL snowflake_reserve()');
$server->sql(q{SELECT snowflake_set_pool('none')});
is($server->sql("SELECT snowflake_timestamp(snowflake_id(9)) >= to_timestamp($span_end / 1000.0)"), 't', 'a shard that leaves the pool goes on after its span');

$server->sql('CREATE TABLE a (id bigint UNIQUE DEFAULT snowflake_id()); CREATE TABLE b (a integer REFERENCES a (id))');
is($server->checked('columns'), 'error: too narrow for an ID: public.b.a (integer)', 'the check finds a narrow column');

$id = $server->as(web => $insert, 'hosted');
my $dump = $server->basedir . '/dump';
system_or_bail(qw(pg_dump -Fc -U web -f), $dump, $server->connstr('hosted'));
$server->set_clock('-600');
create_database('restored', 'heir');
system_or_bail(qw(pg_restore -1 --no-owner --no-privileges -U heir -d), $server->connstr('restored'), $dump);
cmp_ok($server->as(heir => $insert, 'restored'), '>', $id, 'a dump restores into another role\'s database, and goes on above its IDs');
is($server->as(heir => q{SELECT snowflake_current_layout() = 'instagram', snowflake_old_keys()}, 'restored'), 't|10000000000000', 'in its layout');
is(allowed('restored'), q{}, 'without its grants, other roles can move nothing');
like($server->as(heir => q{SELECT detail FROM snowflake_check() WHERE name = 'edition'}, 'restored'), qr/without its grants/, 'the check says what to do');
$server->as(heir => $newer, 'restored');
is(allowed('restored'), q{}, 'and the file puts them back');

$server->set_clock('+60');
$server->sql('CREATE DATABASE branch TEMPLATE hosted');
is(statuses($_), 'shard_id', "the check says that $_ is a copy") for qw(restored branch);
$server->as(app => 'SELECT snowflake_set_shard(6)', 'branch');
is(statuses('branch'), q{}, 'until it has its own shard');

done_testing();
