# The manual's page on public IDs: its stored keys, and its Java beside our FF1. And a build without OpenSSL.
# Needs: default-jdk-headless libbcprov-java
use strict;
use warnings;
use IPC::Run;
use Manual qw(example);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file system_or_bail);
use Server;
use Test::More;

my $server = Server->create('main');

$server->sql(
	q{CREATE ROLE owner LOGIN; CREATE ROLE website LOGIN; CREATE ROLE stranger; ALTER DATABASE postgres OWNER TO owner;
	  ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC; ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO PUBLIC;
	  SELECT pg_create_logical_replication_slot('changes', 'test_decoding')});
$server->reconfigure('log_statement = all', 'session_preload_libraries = auto_explain', 'auto_explain.log_min_duration = 0',
	'auto_explain.log_nested_statements = on', 'auto_explain.log_verbose = on');
$server->sql(
	q{SELECT snowflake_create_key('links');
	  GRANT EXECUTE ON FUNCTION snowflake_encrypt_with, snowflake_decrypt_with TO website;
	  CREATE TABLE posts (id bigint PRIMARY KEY); INSERT INTO posts SELECT snowflake_nextval_batch(5000);
	  ANALYZE posts; ALTER TABLE posts OWNER TO owner; GRANT ALL ON ALL TABLES IN SCHEMA public TO website;
	  ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM PUBLIC; ALTER DEFAULT PRIVILEGES REVOKE ALL ON SCHEMAS FROM PUBLIC});
my $as_website = 'SET ROLE website;';
is( $server->sql(
		qq{$as_website SELECT count(DISTINCT link), bool_and(snowflake_decrypt_with(link, 'links', 'posts') = id),
		       bool_or(snowflake_decrypt_with(link, 'links', 'users') = id)
		   FROM posts, snowflake_encrypt_with(id, 'links', 'posts') link}),
	'5000|t|f', 'each ID has a public one of its own, which is good for its kind only');

my $look_up = qq{$as_website SET plan_cache_mode = force_generic_plan;
	PREPARE post(text) AS SELECT * FROM posts WHERE id = snowflake_decrypt_with(snowflake_from_base62(\$1), 'links');};
like($server->complaint("$look_up EXECUTE post('../admin')"), qr/22P02/, 'other text is refused');
like($server->complaint("$as_website TABLE snowflake_keys.keys"), qr/42501/, 'the application cannot read the key');
like($server->complaint(q{SET ROLE stranger; SELECT snowflake_encrypt_with(1, 'links')}), qr/42501/, 'other roles cannot use it');

my $key = $server->sql(q{SET ROLE owner; SELECT encode(key, 'hex') FROM snowflake_keys.keys});
my (undef, @shown) = $server->psql(
	'postgres',
	qq{$look_up EXPLAIN (ANALYZE, VERBOSE) EXECUTE post('1'); SELECT snowflake_encrypt_with(-1, 'links')},
	extra_params => [qw(-v VERBOSITY=verbose)]);
like("@shown", qr/Index Cond: .*snowflake_decrypt_with.*22003/s, 'a plan that uses the index, and an error');
unlike("@shown" . slurp_file($server->logfile), qr/$key/, 'show no key, and nor does the log');
my $changes = $server->sql(q{SELECT data FROM pg_logical_slot_get_changes('changes', NULL, NULL)});
ok($changes =~ /posts/ && $changes !~ /$key/, 'nor logical decoding');
$server->reconfigure('log_statement = none', q{session_preload_libraries = ''});

my $dump = $server->basedir . '/dump';
my $dump_by = sub { join q{}, PostgreSQL::Test::Utils::run_command([ 'pg_dump', $server->connstr('postgres'), '-U', @_ ]) };
unlike($dump_by->(qw(owner --schema-only)), qr/$key|error/, 'nor a schema-only dump');
like($dump_by->('website'), qr/permission denied/, q{another role's dump fails});
unlike($dump_by->(qw(website -N snowflake_keys)), qr/$key|error/, 'unless it leaves the keys out');
$dump_by->(qw(owner -Fc -f), $dump);
$server->sql('CREATE DATABASE copy OWNER owner');
$server->sql('CREATE EXTENSION snowflake', 'copy');
$server->command_ok([ qw(pg_restore -e -U owner --no-comments --no-acl -d copy), $dump ], 'the owner restores a dump');
my $public_id = q{SELECT snowflake_encrypt_with(1, 'links')};
is($server->sql("DROP EXTENSION snowflake CASCADE; CREATE EXTENSION snowflake; $public_id", 'copy'),
	$server->sql($public_id), 'its key is the same, and outlives the extension');

# Tweaks of every length up to three blocks, since the padding depends on it.
my $cases = $server->sql(
	q{SELECT id, encode(key, 'hex'), encode(tweak, 'hex'), snowflake_encrypt(id, key, tweak), snowflake_decrypt(id, key, tweak)
	  FROM generate_series(0, 48) n, generate_series(16, 32, 8) bytes, sha512(int4send(n * bytes)) noise,
	       unnest(ARRAY[0, 9223372036854775807, hashint4extended(n, bytes) & 9223372036854775807]) id,
	       substr(noise, 33, bytes) key, substr(noise, 1, n) tweak});
my ($imports, $class) = example('docs/public-ids.md', 'bouncy-castle') =~ /(.*?)^(class .*)/ms;
my $program = $server->basedir . '/Compare.java';
append_to_file($program, $imports . <<'JAVA' . $class);
class Compare {
    public static void main(String[] arguments) {
        for (var in = new java.util.Scanner(System.in); in.hasNextLine();) {
            String[] given = in.nextLine().split("[|]");
            long id = Long.parseLong(given[0]);
            byte[] key = org.bouncycastle.util.encoders.Hex.decode(given[1]);
            byte[] tweak = org.bouncycastle.util.encoders.Hex.decode(given[2]);
            System.out.println(String.join("|", given[0], given[1], given[2],
                "" + PublicIds.permute(true, id, key, tweak), "" + PublicIds.permute(false, id, key, tweak)));
        }
    }
}
JAVA
IPC::Run::run([ qw(java -cp /usr/share/java/bcprov.jar), $program ], '<', \$cases, '>', \my $theirs);
is(scalar(() = $theirs =~ /\n/g), 441, 'Bouncy Castle runs the code in the manual');
is_deeply([ split /\n/, $theirs ], [ split /\n/, $cases ], 'and gives what we give, both ways');

my $build = $server->basedir . '/build';
system_or_bail(qw(cp -a), $ENV{SOURCE_DIR}, $build);
{
	local $ENV{CCACHE_DISABLE} = 1;
	local $ENV{PG_CONFIG} = $ENV{BUILD_PG_CONFIG} // 'pg_config';
	system_or_bail(qw(make -s with_ssl=no --what-if=src/ids/public/aes.cpp snowflake.so -C), $build,
		map { "CXX=$_" } $ENV{BUILD_CXX} // ());
}
ok(slurp_file("$build/snowflake.so") !~ /EVP_Encrypt|libcrypto/, 'it builds without OpenSSL');
like(
	$server->complaint(
		qq{CREATE FUNCTION lacking(bigint, bytea, bytea) RETURNS bigint AS '$build/snowflake', 'snowflake_encrypt' LANGUAGE c;
		   SELECT lacking(1, 'sixteen bytes...', '')}),
	qr/0A000: encrypting IDs needs OpenSSL/, 'and then says so');

done_testing();
