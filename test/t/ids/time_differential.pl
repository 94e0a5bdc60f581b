# Random queries on random layouts give the same rows with and without the rewrite of time
# comparisons. SNOWFLAKE_SEED is the first seed, and SNOWFLAKE_SEEDS their number.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(append_to_file);
use Server;
use Test::More;

my $first_seed = $ENV{SNOWFLAKE_SEED} // 1;
my $seeds = $ENV{SNOWFLAKE_SEEDS} // 4;
my $queries_per_seed = 250;

my $server = Server->create('main', conf => ['jit = off']);
$server->sql('CREATE ROLE reader');

# The database's layout, one that queries name, and the times of the IDs in the tables.
my ($own_layout, $named_layout, @times, $has_old_keys);
# A call that names a layout fails on a negative key, unless the rewrite passes over it.
my $may_name_layout;

sub pick { my @choices = @_; return $choices[ rand @choices ] }

# A database's layout must not have ended.
sub random_layout
{
	my ($may_have_ended) = @_;
	return pick(qw(default javascript sonyflake mastodon twitter)) if rand() < 0.3;
	my ($shard, $sequence) = (int rand 11, int rand 11);
	my $time = pick(43, 63 - $shard - $sequence, 64 - $shard - $sequence, $may_have_ended ? (20, 33) : ());
	my $epoch = pick('1969-12-31T23:59:59.999', '2000-01-01', '2025-03-09T09:55:00.123',
		$may_have_ended ? '0001-01-01' : ());
	return sprintf 'time=%d shard=%d sequence=%d tick=%dms lowest=%s epoch=%s', $time, $shard, $sequence,
	  pick(1, 2, 7, 10, 999, 1000), pick(qw(shard sequence)), $epoch;
}

# The IDs are those that both layouts hold: at the ends, at the end of the small keys, around ticks, and at midnights.
sub make_tables
{
	my ($database, $seed) = @_;
	$server->sql(
		qq{CREATE EXTENSION snowflake;
		   SELECT snowflake_set_layout('$own_layout'), setseed($seed % 1000 / 1000.0);
		   CREATE TABLE a (id bigint UNIQUE, n integer, t timestamptz);
		   WITH ends AS (SELECT least(snowflake_first_id('infinity'),
		                              snowflake_first_id('infinity', '$named_layout')) AS last),
		        spread AS (SELECT floor(last * (random() ^ 4)::numeric)::bigint AS id
		                   FROM ends, generate_series(1, 25) UNION SELECT 0 UNION TABLE ends
		                   UNION SELECT least(last, snowflake_old_keys() + 1) FROM ends),
		        edges AS (SELECT unnest(ARRAY[id, snowflake_first_id(t), snowflake_first_id(t + '1 us'),
		                                      snowflake_first_id(date_trunc('day', t))]) AS id
		                  FROM spread, snowflake_timestamp(id, '$own_layout') t)
		   INSERT INTO a SELECT DISTINCT greatest(0, least(last, id::numeric + step))
		   FROM ends, edges, generate_series(-1, 0) step;
		   INSERT INTO a VALUES (NULL);
		   UPDATE a SET n = (random() * 20)::integer, t = snowflake_timestamp(id, '$own_layout');
		   CREATE TABLE b (LIKE a INCLUDING ALL) PARTITION BY RANGE (id);
		   SELECT format('CREATE TABLE b_%s PARTITION OF b FOR VALUES FROM (%s) TO (%s)', i, cuts[i], cuts[i + 1])
		   FROM (SELECT percentile_disc('{0, 0.3, 0.6, 0.9}'::float8[]) WITHIN GROUP (ORDER BY id) FROM a) c(cuts),
		        generate_series(1, 3) i WHERE cuts[i] < cuts[i + 1] \\gexec
		   CREATE TABLE b_rest PARTITION OF b DEFAULT;
		   INSERT INTO b SELECT * FROM a WHERE random() < 0.7;
		   CREATE TABLE guarded (LIKE a INCLUDING ALL);
		   INSERT INTO guarded TABLE a;
		   CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM b WHERE n > 5;
		   CREATE VIEW merged AS TABLE a UNION ALL TABLE b UNION ALL SELECT * FROM a WHERE n = 1;
		   GRANT ALL ON ALL TABLES IN SCHEMA public TO reader;
		   ANALYZE}, $database);
	@times = split /\n/, $server->sql(
		qq{SELECT unnest(ARRAY[t, snowflake_timestamp(id, '$named_layout')]) FROM a WHERE id >= 0 ORDER BY id},
		$database);
	# Every other seed has old keys, with negative ones among them.
	$server->sql(
		q{SELECT snowflake_set_old_keys(percentile_disc(0.5) WITHIN GROUP (ORDER BY id)) FROM a
		  WHERE id < snowflake_first_id(now() - interval '1 minute');
		  CREATE TABLE signed (LIKE a INCLUDING ALL); GRANT ALL ON signed TO reader;
		  INSERT INTO signed TABLE a UNION ALL VALUES (-1, 1, now()), (-9223372036854775808, 11, now())}, $database)
	  if $has_old_keys;
	$server->sql(
		qq{ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
		   CREATE POLICY some_rows ON guarded USING (n % 3 > 0 OR snowflake_timestamp(id) > '@{[ pick(@times) ]}');
		   CREATE POLICY not_first ON guarded AS RESTRICTIVE USING (snowflake_timestamp(id) > '$times[0]')},
		$database);
	return;
}

sub instant
{
	return sprintf q{(timestamptz '%s' + interval '%s')}, pick(@times),
	  pick('0', '0', '0', '1 us', '-1 us', '999 us', '1 ms', '-1 ms', '500 ms', '-1 day');
}

sub fixed_time
{
	return pick(
		(instant()) x 4, instant() . '::timestamp', instant() . '::date',
		pick(qw('infinity' '-infinity' NULL)) . '::' . pick(qw(timestamptz timestamp date)),
		pick('now()', 'current_date', q{timestamptz '4713-01-01 BC'}, q{timestamptz '294276-12-30'}));
}

# @others: the other tables that a condition may refer to.
sub bound
{
	my @others = @_;
	my @correlated = map { ("$_.t", "$_.t::date", "(SELECT max(t) FROM a WHERE n = $_.n)") } @others;
	return pick((map { fixed_time() } 1 .. 4), '(SELECT ' . fixed_time() . ')', pick(qw($1 $2 $3)), @correlated);
}

sub layout_argument { return $may_name_layout ? pick(q{}, q{}, ", '$named_layout'", ', $4', ', (SELECT $4)') : q{} }

# $times: ways to say the time of a row of the table x.
sub condition
{
	my ($depth, $times, @others) = @_;
	my $inner = sub { condition($depth - 1, $times, @others) };
	if ($depth > 0 && rand() < 0.55)
	{
		my $form = pick('%s AND %s', '%s AND %s', '%s OR %s', '%s OR %s', 'NOT %s', '%s IS NOT FALSE', '%s IS NULL');
		return '(' . $form =~ s/%s/$inner->()/ger . ')';
	}
	my $time = pick(@$times, 'snowflake_timestamp(x.id' . layout_argument() . ')');
	my $operator = pick(qw(< <= = >= > < <= = >= > <>));
	my ($one, $two) = (bound(@others), bound(@others));
	# These compare with a timestamptz, but a cast to one fails.
	my $far = pick(q{date '5874897-12-31'}, q{timestamp '294276-12-31 23:59'}, q{timestamp '4714-11-24 BC'});
	return '(' . pick(
		("$time $operator $one", "$one $operator $time") x 3,
		"$time " . pick('BETWEEN', 'NOT BETWEEN', 'BETWEEN SYMMETRIC') . " $one AND $two",
		"snowflake_between(x.id, $one, $two" . layout_argument() . ')',
		pick("$time $operator $far", "$time $operator x.t"), pick('x.n > 10', 'x.id IS NULL')) . ')';
}

sub random_query
{
	my $x = pick(qw(a b guarded barrier merged), $has_old_keys ? 'signed' : ());
	$may_name_layout = $x ne 'signed';
	my $call = 'snowflake_decode(x.id' . layout_argument() . ')';
	my $alone = condition(2, []);
	my $joined = condition(2, [], 'y');
	my $decoded = condition(2, [ ('d.created_at') x 4, "($call).created_at" ]);
	my $timed = condition(2, [ ('x.made') x 4 ]);
	my $join = pick('JOIN', 'LEFT JOIN', 'RIGHT JOIN', 'FULL JOIN');
	my $y = '(SELECT * FROM a WHERE n < 2) y';
	my ($made, $or) = map { 'snowflake_timestamp(id' . pick(q{}, q{}, $may_name_layout ? ", '$named_layout'" : ()) . ') AS made' } 1 .. 2;
	my $target = pick(qw(a b guarded barrier));
	return pick(
		("SELECT id FROM $x x WHERE $alone") x 3,
		"SELECT min(id), max(id) FROM $x x WHERE $alone",
		"SELECT id, count(*) FROM $x x GROUP BY id, n, t HAVING $alone",
		"SELECT x.id, y.id FROM $x x $join $y ON x.n % 4 = y.n AND $joined",
		"SELECT x.id, y.id FROM $y $join $x x ON x.n % 4 = y.n WHERE $joined",
		"SELECT x.id, y.id, z.n FROM $y LEFT JOIN $x x ON x.id = y.id LEFT JOIN b z ON z.id = x.id AND $joined",
		"SELECT id FROM $y WHERE " . pick(q{}, 'NOT ') . "EXISTS (SELECT FROM $x x WHERE $joined)",
		"SELECT id FROM $x x WHERE " . pick(q{}, 'NOT ') . "EXISTS (SELECT FROM $y WHERE $joined)",
		"SELECT y.id, s.id FROM $y LEFT JOIN LATERAL (SELECT id FROM $x x WHERE $joined) s ON true",
		"SELECT id, d FROM $x x, $call d WHERE $decoded",
		"SELECT id, d FROM $x x, ROWS FROM ($call, generate_series(1, 3)) d WHERE $decoded",
		"DELETE FROM $target t USING $x x, ROWS FROM ($call, generate_series(1, 21)) d
		 WHERE t.n = d.generate_series AND $decoded RETURNING t.id" =~ s/\s+/ /gr,
		"SELECT id, d FROM $x x LEFT JOIN $call d ON x.n > 9 WHERE $decoded",
		"SELECT id, d FROM $x x LEFT JOIN $call d ON $decoded",
		"SELECT x.id, y.id, d FROM $y $join $x x ON x.n % 4 = y.n, $call d WHERE $decoded",
		"SELECT x.id, y.id FROM $y LEFT JOIN (SELECT *, $made FROM $x) x ON x.id > y.id AND $timed",
		"SELECT id FROM (SELECT *, $made FROM a UNION ALL SELECT *, $or FROM $x) x WHERE $timed",
		"UPDATE $target x SET n = n + 3 WHERE $alone RETURNING id",
		"DELETE FROM $target x USING $y WHERE $joined RETURNING x.id");
}

sub script_for
{
	my ($query) = @_;
	my $arguments = join ', ', (map { pick(instant(), instant(), 'NULL', q{'infinity'}) } 1 .. 3),
	  pick(("'$named_layout'") x 9, 'NULL');
	my $settings = sprintf q{SET timezone = '%s'; SET plan_cache_mode = %s; SET enable_seqscan = %s;},
	  pick(qw(UTC America/Los_Angeles Asia/Kathmandu)), pick(qw(force_generic_plan force_custom_plan)),
	  pick(qw(on off));
	return "$settings SELECT compare(\$q\$$query\$q\$, \$q\$$arguments\$q\$);\n";
}

my $compare = <<'SQL';
CREATE FUNCTION compare(query text, arguments text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    rewrite text;
    line text;
    row record;
    rows text[];
    results text[];
    plans text[];
BEGIN
    FOREACH rewrite IN ARRAY '{on,off}'::text[] LOOP
        BEGIN
            PERFORM set_config('snowflake.rewrite_time_queries', rewrite, true);
            EXECUTE 'PREPARE q(timestamptz, timestamp, date, snowflake_layout) AS ' || query;
            EXECUTE format('EXPLAIN (COSTS OFF, FORMAT JSON) EXECUTE q(%s)', arguments) INTO line;
            plans := plans || line;
            rows := '{}';
            FOR row IN EXECUTE format('EXECUTE q(%s)', arguments) LOOP
                rows := rows || row::text;
            END LOOP;
            results := results || ARRAY(SELECT unnest(rows) ORDER BY 1)::text;
            RAISE SQLSTATE 'UNDO1';
        EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
            DEALLOCATE q;
        -- The server cannot run a FULL JOIN whose condition folds to something it cannot hash.
        WHEN feature_not_supported THEN
            DEALLOCATE q;
            results := results || SQLERRM;
        END;
    END LOOP;
    RETURN CASE WHEN results[1] <> results[2] THEN format('differs: %s with %s', query, arguments)
                WHEN plans[1] <> plans[2] AND results[1] <> '{}' THEN 'telling'
                ELSE 'same' END;
END
$$
SQL

for my $seed ($first_seed .. $first_seed + $seeds - 1)
{
	srand $seed;
	$has_old_keys = $seed % 2 == 0;
	($own_layout, $named_layout) = (random_layout(0), random_layout(1));
	$server->sql("CREATE DATABASE seed_$seed");
	make_tables("seed_$seed", $seed);
	my $script = $server->basedir . "/seed_$seed.sql";
	append_to_file($script, join q{}, map { script_for(random_query()) } 1 .. $queries_per_seed);
	my @outcomes = split /\n/, $server->sql("$compare; SET ROLE reader;\n\\i $script", "seed_$seed");
	is(join("\n", grep { /^differs/ } @outcomes), q{}, "seed $seed: the rows are the same");
	cmp_ok(scalar(grep { $_ eq 'telling' } @outcomes),
		'>', $queries_per_seed / 8, "seed $seed: many queries were rewritten and found rows");
	$server->sql("DROP DATABASE seed_$seed");
}

done_testing();
