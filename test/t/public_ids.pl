# The manual's page on public IDs: its recipe, and its Java beside our FF1. And a build without OpenSSL.
# Needs: default-jdk-headless libbcprov-java
use strict;
use warnings;
use IPC::Run;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file system_or_bail);
use Server;
use Test::More;

my $server = Server->create('main');
my $page = slurp_file("$ENV{SOURCE_DIR}/docs/public-ids.md");

my ($recipe) = $page =~ /^(CREATE ROLE website.*?)^```/ms;
$server->sql(
	qq{CREATE ROLE owner CREATEROLE; CREATE ROLE stranger;
	   GRANT CREATE ON DATABASE postgres TO owner; GRANT CREATE ON SCHEMA public TO owner; SET ROLE owner;
	   $recipe
	   CREATE TABLE posts (id bigint PRIMARY KEY); INSERT INTO posts SELECT snowflake_nextval_batch(5000);
	   ANALYZE posts; GRANT SELECT ON posts TO website});
my $as_website = 'SET ROLE website;';
is( $server->sql(
		qq{$as_website SELECT count(DISTINCT link), bool_and(link ~ '^[0-9A-Za-z]{11}\$'),
		       bool_and(from_public_id(link, 'posts') = id), bool_or(from_public_id(link, 'users') = id)
		   FROM posts, to_public_id(id, 'posts') link}),
	'5000|t|t|f', 'each ID has a short string of its own, which is good for its kind only');

my $look_up = qq{$as_website SET plan_cache_mode = force_generic_plan;
	PREPARE post(text) AS SELECT * FROM posts WHERE id = from_public_id(\$1, 'posts');};
like($server->sql("$look_up EXPLAIN EXECUTE post('1')"), qr/Index Cond: [(]id = from_public_id/, 'a look-up uses the index');
like($server->complaint("$look_up EXECUTE post('../admin')"), qr/22P02/, 'other text is refused');
like($server->complaint("$as_website TABLE secrets.public_id"), qr/42501/, 'the application cannot read the key');
like($server->complaint(q{SET ROLE stranger; SELECT to_public_id(1, '')}), qr/42501/, 'other roles cannot use it');

my $key = $server->sql(q{SELECT encode(key, 'hex') FROM secrets.public_id});
my (undef, @shown) = $server->psql(
	'postgres',
	qq{$look_up EXPLAIN (ANALYZE, VERBOSE) EXECUTE post('1');\n\\sf from_public_id\nSELECT to_public_id(-1, 'posts')},
	extra_params => [qw(-v VERBOSITY=verbose)]);
like("@shown", qr/Index Cond.*CREATE OR REPLACE.*22003/s, 'a plan, a definition and an error');
unlike("@shown" . slurp_file($server->logfile), qr/$key/, 'show no key, and nor does the log');

# Tweaks of every length up to three blocks, since the padding depends on it.
my $cases = $server->sql(
	q{SELECT id, encode(key, 'hex'), encode(tweak, 'hex'), snowflake_encrypt(id, key, tweak), snowflake_decrypt(id, key, tweak)
	  FROM generate_series(0, 48) n, generate_series(16, 32, 8) bytes, sha512(int4send(n * bytes)) noise,
	       unnest(ARRAY[0, 9223372036854775807, hashint4extended(n, bytes) & 9223372036854775807]) id,
	       substr(noise, 33, bytes) key, substr(noise, 1, n) tweak});
my ($imports, $class) = $page =~ /^```java\n(.*?)^(class .*?)^```/ms;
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
	system_or_bail(qw(make -s with_ssl=no --what-if=src/pg/functions/aes.cpp snowflake.so -C), $build);
}
ok(slurp_file("$build/snowflake.so") !~ /EVP_Encrypt|libcrypto/, 'it builds without OpenSSL');
like(
	$server->complaint(
		qq{CREATE FUNCTION lacking(bigint, bytea, bytea) RETURNS bigint AS '$build/snowflake', 'snowflake_encrypt' LANGUAGE c;
		   SELECT lacking(1, 'sixteen bytes...', '')}),
	qr/0A000: encrypting IDs needs OpenSSL/, 'and then says so');

done_testing();
