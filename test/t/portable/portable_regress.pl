# The portable edition gives the extension's results: in the regression files that they share, and
# on random input. SNOWFLAKE_SEED picks other input, and SNOWFLAKE_SEEDS more of it.
use strict;
use warnings;
use IPC::Run;
use Portable;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $root = $ENV{SOURCE_DIR};
is(system($^X, "$root/src/portable/build.pl", '--check'), 0, 'the committed file is what src/portable/build.pl makes');
unlike(Portable::script(), qr/^\s*\\|[^\n -~]/m, 'it is ASCII, with no backslash command');

my $server = Portable->create('main');
$server->sql('SELECT snowflake_set_shard(NULL)');
for my $file (qw(fields generate layouts old_keys snowflake_id text_forms))
{
	local $ENV{PORTABLE_FILE} = Portable::path();
	my $results = $server->basedir . "/$file";
	my @command = (
		$ENV{PG_REGRESS}, qw(--use-existing --dbname=postgres --bindir=), "--inputdir=$root", "--outputdir=$results",
		'--host=' . $server->host, '--port=' . $server->port, $file);
	my $has_passed = IPC::Run::run(\@command, '>&', \my $output);
	ok($has_passed, "sql/$file.sql") or diag $output, slurp_file("$results/regression.diffs");
}

my ($seed, $count) = (($ENV{SNOWFLAKE_SEED} // 1) % 1000 / 1000, $ENV{SNOWFLAKE_SEEDS} // 40);
$server->install('portable');
$server->sql('CREATE DATABASE extension');
$server->sql('CREATE EXTENSION snowflake', 'extension');

# Each call gives its result or its SQLSTATE. IDs and times are spread over every order of
# magnitude, and past both ends. Layouts are the presets, and as many random ones.
my $calls = qq{SET timezone = 'UTC'; SELECT setseed($seed); \\set count $count\n} . <<'END';
CREATE FUNCTION pg_temp.outcome(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE 'SELECT snowflake_' || call INTO result;
    RETURN result;
EXCEPTION WHEN data_exception THEN
    RETURN 'error ' || SQLSTATE;
END $$;
CREATE FUNCTION pg_temp.below(most numeric) RETURNS bigint RETURN floor(random()::numeric * most);
CREATE FUNCTION pg_temp.spread(bits integer) RETURNS bigint RETURN pg_temp.below(2::numeric ^ pg_temp.below(bits + 1));
CREATE TEMP TABLE layouts AS
    SELECT name AS layout, :count AS samples FROM snowflake_layouts
    UNION ALL
    SELECT format('time=%s shard=%s sequence=%s tick=%sms epoch=%s lowest=%s', 1 + pg_temp.below(64 - 2 * most),
                  pg_temp.below(most + 1), pg_temp.below(most + 1), 1 + pg_temp.below(1000),
                  date '0001-01-01' + pg_temp.below(1000000)::integer, ('{shard,sequence}'::text[])[1 + n % 2]), 10
    FROM generate_series(1, :count) n, LATERAL (SELECT n % 32) widths(most);
CREATE TEMP TABLE samples AS
    SELECT layout, CASE n % 10 WHEN 0 THEN pg_temp.spread(63) - 1 WHEN 1 THEN last - pg_temp.spread(3)
                               WHEN 2 THEN pg_temp.spread(30) ELSE pg_temp.below(last) END AS id,
           snowflake_timestamp(pg_temp.below(last), layout) + (pg_temp.spread(40) - 2) * interval '1 us' AS since,
           snowflake_timestamp(pg_temp.below(last), layout) - (pg_temp.spread(40) - 2) * interval '1 us' AS until,
           pg_temp.spread(14) AS shard, pg_temp.spread(11) AS sequence,
           translate(left(md5(random()::text), 1 + n % 14), '01234', 'oL-uZ') AS typed
    FROM layouts, snowflake_first_id('infinity', layout) last, generate_series(1, samples) n;
SELECT call, pg_temp.outcome(call)
FROM samples, unnest(ARRAY[
    'decode(%2$s, %1$L)::text', 'timestamp(%2$s, %1$L)', 'shard(%2$s, %1$L)', 'sequence(%2$s, %1$L)',
    'compose(%3$L, %5$s, %6$s, %1$L)', 'first_id(%3$L, %1$L)', 'between(%2$s, %3$L, %4$L, %1$L)',
    'to_uuid(%2$s, %1$L)', 'from_uuid(snowflake_to_uuid(%2$s, %1$L), %1$L)', 'from_uuid(snowflake_to_uuid(%2$s), %1$L)',
    'to_base32(%2$s)', 'to_base62(%2$s)', 'from_base32(%7$L)', 'from_base62(%7$L)', 'decode(%2$s)::text',
    'between(%2$s, %3$L, %4$L)']) form, format(form, layout, id, since, until, shard, sequence, typed) call;
SELECT layout, snowflake_layout_info(layout) FROM layouts;
END
my ($portable, $extension) = map { [ split /\n/, $server->sql($calls, $_) ] } qw(portable extension);
cmp_ok(scalar(grep { !/[|]error/ } @{$extension}), '>', 250 * $count, 'most random calls have a result');
cmp_ok(scalar(grep { /[|]error/ } @{$extension}), '>', 10 * $count, 'and some are refused');
is_deeply($portable, $extension, 'both editions give the same for each');

my $signatures = q{
	SELECT format('%s(%s) %s %s %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid), provolatile,
	              has_function_privilege('public', oid, 'EXECUTE'))
	FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND proname <> 'snowflake_set_shard'};
my %in_extension = map { $_ => 1 } split /\n/, $server->sql($signatures, 'extension');
is(join("\n", grep { !$in_extension{$_} } split /\n/, $server->sql($signatures, 'portable')),
	q{}, 'each function has the extension\'s arguments, result, volatility and rights');

done_testing();
