# snowflake_maintain_partitions, on a clock that the test sets.
use strict;
use warnings;
use Manual qw(example);
use Server;
use Test::More;

my $server = Server->create('main', clock => '@2026-11-18 13:30:00', conf => ["timezone = 'Pacific/Auckland'"]);

sub make_table
{
	my ($name, @partitions) = @_;
	$server->sql("CREATE TABLE $name (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), body text)
	              PARTITION BY RANGE (id)");
	while (my ($part, @bounds) = splice @partitions, 0, 3)
	{
		my ($from, $to) = map { /^\d+-/ ? "snowflake_first_id('$_+00')" : $_ } @bounds;
		$server->sql("CREATE TABLE $part PARTITION OF $name FOR VALUES FROM ($from) TO ($to)");
	}
	return;
}

sub maintain { my ($arguments) = @_; return "SELECT * FROM snowflake_maintain_partitions($arguments)" }

sub names
{
	my ($table) = @_;
	return $server->sql(
		qq{SELECT string_agg(inhrelid::regclass::text, ' ' ORDER BY inhrelid::regclass::text COLLATE "C")
		   FROM pg_inherits WHERE inhparent = '$table'::regclass});
}

sub bounds
{
	my ($part) = @_;
	return $server->sql(
		qq{SET timezone = 'UTC';
		   SELECT string_agg(to_char(snowflake_timestamp(m[1]::bigint), 'YYYY-MM-DD HH24:MI:SS.MS'), ' to ')
		   FROM pg_class, regexp_matches(pg_get_expr(relpartbound, oid), '[0-9]+', 'g') m
		   WHERE oid = '$part'::regclass}) =~ s/:00[.]000//gr;
}

for (
	[ '1 hour', '2026_11_18_14', '2026-11-18 14:00 to 2026-11-18 15:00' ],
	[ '12 hours', '2026_11_19_00', '2026-11-19 00:00 to 2026-11-19 12:00' ],
	[ '1 day', '2026_11_19', '2026-11-19 00:00 to 2026-11-20 00:00' ],
	[ '1 week', '2026_11_23', '2026-11-23 00:00 to 2026-11-30 00:00' ],
	[ '1 month', '2026_12', '2026-12-01 00:00 to 2027-01-01 00:00' ],
	[ '3 months', '2027_01', '2027-01-01 00:00 to 2027-04-01 00:00' ],
	[ '1 year', '2027', '2027-01-01 00:00 to 2028-01-01 00:00' ])
{
	my ($every, $suffix, $bounds) = @$_;
	make_table('t');
	$server->sql(maintain("'t', '$every', 1") . '; INSERT INTO t DEFAULT VALUES');
	is(bounds("t_$suffix"), $bounds, "every $every: the next period is the calendar's in UTC");
	$server->sql('DROP TABLE t');
}

make_table('events');
my $planned = $server->sql(maintain(q{'events', '1 month', dry_run => true}));
is(names('events'), q{}, 'a dry run changes nothing');
is($server->sql(maintain(q{'events', '1 month'})), $planned, 'a run does what the dry run said');
is(names('events'), 'events_2026_11 events_2026_12 events_2027_01 events_2027_02 events_2027_03', 'four ahead');
is($server->sql(maintain(q{'events', '1 month'})), q{}, 'a second run does nothing');

make_table('odd', middle => '2026-11-10', '2026-11-20', long => '2026-12-15', '2027-02-01', far => '2027-03-01', 'MAXVALUE');
$server->sql('CREATE TYPE odd_2026_12 AS ENUM ();' . maintain(q{'odd', '1 month'}));
is( join(', ', map { "$_ " . bounds($_) =~ s/ 00:00//gr } grep { /^odd/ } split q{ }, names('odd')),
	'odd_2026_11 2026-11-01 to 2026-11-10, odd_2026_11_part2 2026-11-20 to 2026-12-01, '
	  . 'odd_2026_12_part2 2026-12-01 to 2026-12-15, odd_2027_02 2027-02-01 to 2027-03-01',
	'it works around the partitions and the names that exist');

# All that a partition takes from its parent, under awkward names.
my $long = q{"Odd schema"."It's } . "\xc3\xa9" x 29 . q{"};
$server->sql(
	qq{CREATE ROLE owner; CREATE SCHEMA "Odd schema" AUTHORIZATION owner;
	   SET allow_in_place_tablespaces = on; CREATE TABLESPACE elsewhere OWNER owner LOCATION '';
	   CREATE FUNCTION helper(text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT lower(\$1)';
	   CREATE FUNCTION folded(text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT @{[ $server->pg_version >= 17 ? 'public.' : q{} ]}helper(\$1)';
	   CREATE DOMAIN flake AS bigint DEFAULT snowflake_nextval();
	   SET ROLE owner;
	   CREATE TABLE "Odd schema".users (id integer PRIMARY KEY);
	   CREATE TABLE $long (gone integer, "The id" flake PRIMARY KEY, author integer REFERENCES "Odd schema".users,
	       body text NOT NULL DEFAULT 'x' CHECK (body <> ''), size integer GENERATED ALWAYS AS (length(body)) STORED)
	       PARTITION BY RANGE ("The id") TABLESPACE elsewhere;
	   ALTER TABLE $long DROP gone, ALTER body SET STORAGE MAIN;
	   CREATE INDEX ON $long (folded(body));
	   CREATE TABLE "Odd schema".model PARTITION OF $long DEFAULT});
my $long_literal = $long =~ s/'/''/r;
$server->sql("SET client_encoding = UTF8; " . maintain("'$long_literal', '1 day', 1"));
is( $server->sql(
		qq{SELECT count(*), count(DISTINCT (relowner, reltablespace, relchecks,
		       (SELECT count(*) FROM pg_index WHERE indrelid = c.oid),
		       ARRAY(SELECT (contype, conislocal)::text FROM pg_constraint WHERE conrelid = c.oid AND contype <> 'n' ORDER BY 1),
		       ARRAY(SELECT (attname, attnotnull, atthasdef, attgenerated, attstorage)::text FROM pg_attribute
		             WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum)))
		   FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE inhparent = '$long_literal'::regclass}),
	'3|1', 'a new partition is like one made by PARTITION OF, with the same owner');
like($server->sql("SET ROLE owner; " . maintain("'$long_literal', '1 day', 2")), qr/ATTACH/, 'an owner may run it');

make_table(
	'aged',
	first => 'MINVALUE', 1000,
	serials => 2**31, 2**32,
	first_day => 2**40, 2**41,
	split_range => '1000000000000000', '2025-02-01',
	february => '2025-02-01', '2025-03-01',
	october => '2026-10-01', '2026-10-19',
	straddles => '2026-10-19', '2026-11-01');
$server->sql('CREATE TABLE replies (id bigint REFERENCES aged)');
like(
	$server->complaint(maintain(q{'aged', '1 month', 0, keep => '30 days'})),
	qr/NOTICE: .*not dropping public.first, public.serials, public.first_day, public.split_range, which/,
	'it says which old partitions it spares');
is( names('aged'),
	'aged_2026_11 first first_day serials split_range straddles',
	'it drops those that are wholly older than keep, unless they can hold converted keys');
is($server->sql(q{SELECT to_regclass('february')}), q{}, 'they are gone, not only detached');

# Cases in which keep must drop nothing.
make_table('kept', kept_old => '2025-03-01', '2025-04-01', kept_now => '2026-11-01', '2026-12-01');
my $keep = maintain(q{'kept', '1 month', 0, keep => '1 year'});
$server->sql('INSERT INTO kept DEFAULT VALUES');
$server->set_clock('@2027-12-23 13:30:00');
like($server->complaint($keep), qr/55S02/, 'a clock that the generator refuses is not believed');
$server->set_clock('@2026-11-18 13:40:00');
for my $default (q{snowflake_id(layout => 'javascript')}, q{nextval('counter')})
{
	like($server->complaint("BEGIN; CREATE SEQUENCE counter; ALTER TABLE kept ALTER id SET DEFAULT $default; $keep"),
		qr/55000: (?:cannot use keep on|the key of) public.kept/, "a key from $default is refused");
}
like($server->sql("BEGIN; SELECT FROM snowflake_set_old_keys(snowflake_first_id('2025-03-02')); $keep; SELECT to_regclass('kept_old')"),
	qr/^kept_old\z/, 'a partition that old keys reach is spared');

my $is_at_work = q{SELECT count(*) > 0 FROM pg_stat_activity
                   WHERE query LIKE '%SELECT * FROM snowflake_maintain%' AND wait_event IN ('relation', 'PgSleep')};
my $other = $server->session;
$other->query_safe(
	q{BEGIN; ALTER TABLE kept DETACH PARTITION kept_old; ALTER TABLE kept ATTACH PARTITION kept_old
	  FOR VALUES FROM (snowflake_first_id('2025-03-01Z')) TO (snowflake_first_id('2026-11-01Z'))});
my $waiting = $server->launch("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; $keep");
$server->wait_for($is_at_work);
$other->query_safe('COMMIT');
$other->quit;
is(join(q{}, $waiting->()), q{}, 'a run under REPEATABLE READ sees bounds that changed while it waited');
is(names('kept'), 'kept_now kept_old', 'and nothing was dropped');

$server->sql('CREATE DATABASE serials');
is( $server->sql(
		q{CREATE EXTENSION snowflake; CREATE TABLE t (id bigserial PRIMARY KEY) PARTITION BY RANGE (id);
		  CREATE TABLE t_3 PARTITION OF t FOR VALUES FROM (3::bigint << 48) TO (4::bigint << 48);
		  CREATE TABLE t_new PARTITION OF t FOR VALUES FROM (snowflake_first_id('2026-11-01Z')) TO (MAXVALUE);
		  SELECT FROM setval('t_id_seq', 3::bigint << 48); INSERT INTO t DEFAULT VALUES;
		  SELECT FROM snowflake_convert('t', 'id');
		  SELECT FROM snowflake_maintain_partitions('t', '1 month', keep => '1 year'); SELECT count(*) FROM t}, 'serials'),
	1, 'so is one with the large keys of a converted sequence');

make_table('held', map { ("held_$_" => "2025-0$_-01", '2025-0' . ($_ + 1) . '-01') } 3 .. 5);
$server->sql(
	q{INSERT INTO held VALUES (snowflake_first_id('2025-03-15Z')); CREATE TABLE holder (id bigint REFERENCES held);
	  INSERT INTO holder SELECT id FROM held; CREATE VIEW holding AS TABLE held_4});
like($server->complaint(maintain(q{'held', '1 month', 0, '1 year'})),
	qr/WARNING:  23503: not dropping public.held_3.*WARNING:  2BP01: not dropping public.held_4/s,
	'a partition that a foreign key or a view holds is a warning');
is(names('held'), 'held_2026_11 held_3 held_4', 'and the rest is done');

make_table('brief');
$server->sql(maintain(q{'brief', '1 week', 1}) . ';' . maintain(q{'brief', '1 month', 1, '1 day'}));
is($server->sql(maintain(q{'brief', '1 month', 1, '1 day'})), q{}, 'no partition is made that keep would drop');

for my $identity ('FULL', 'USING INDEX published_by')
{
	is( $server->sql(
			qq{BEGIN; CREATE TABLE published (id bigint NOT NULL DEFAULT snowflake_id(), n integer) PARTITION BY RANGE (id);
			   CREATE UNIQUE INDEX published_by ON published (id); ALTER TABLE published REPLICA IDENTITY $identity;
			   CREATE PUBLICATION p FOR TABLE published; SELECT FROM snowflake_maintain_partitions('published', '1 day');
			   INSERT INTO published DEFAULT VALUES; UPDATE published SET n = 1 RETURNING n}),
		1, "a new partition has REPLICA IDENTITY $identity");
}
is( $server->sql(
		q{BEGIN; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC;
		  CREATE TABLE private (id bigint DEFAULT snowflake_id()) PARTITION BY RANGE (id); ALTER TABLE private ENABLE ROW LEVEL SECURITY;
		  SELECT FROM snowflake_maintain_partitions('private', '1 month'); INSERT INTO private DEFAULT VALUES;
		  SET ROLE owner; SELECT count(*) FROM private_2026_11}),
	0, q{and is no way round its parent's row security});

# The application holds the locks of a reader, and then of a writer.
make_table('busy', busy_old => '2026-01-01', '2026-02-01', busy_now => '2026-11-01', '2026-12-01');
my $report = $server->session;
$report->query_safe('BEGIN; SELECT count(*) FROM busy; INSERT INTO busy DEFAULT VALUES');
is($server->complaint(maintain(q{'busy', '1 month', 1})), q{}, 'adding waits for no reader or writer');

my $run = $server->launch(maintain(q{'busy', '1 month', 2, '90 days'}));
$server->wait_for($is_at_work);
is($server->complaint("SET lock_timeout = '3s'; INSERT INTO busy DEFAULT VALUES; SELECT count(*) FROM busy"),
	q{}, 'the application does not queue behind a drop that waits')
  or $report->query('ROLLBACK');
like(($run->())[1], qr/WARNING:  55P03: could not obtain the locks to drop/, 'the drop is put off');
is(names('busy'), 'busy_2026_12 busy_2027_01 busy_now busy_old', 'the new partition is made all the same');
like($server->complaint(maintain(q{'busy', '1 month', 2, '90 days'})), qr/ERROR:  55P03/, 'a run that achieves nothing fails');

$run = $server->launch(maintain(q{'busy', '1 month', 2, '90 days'}));
$server->wait_for($is_at_work);
$report->query_safe('COMMIT');
like(scalar $run->(), qr/DROP TABLE public.busy_old/, 'the drop goes through once the lock is free');

$report->query_safe('BEGIN; ' . maintain(q{'busy', '1 month', 3}));
$run = $server->launch(maintain(q{'busy', '1 month', 3}));
$server->wait_for($is_at_work);
$report->query_safe('COMMIT');
$report->quit;
is(join(q{}, $run->()), q{}, 'of two runs at once, the second finds nothing to do');
is( $server->sql(
		q{BEGIN; SET lock_timeout = '7s'; SET search_path = public;
		  SELECT count(*) FROM snowflake_maintain_partitions('busy', '1 month', 4);
		  SELECT current_setting('lock_timeout'), current_setting('search_path'); COMMIT}),
	"2\n7s|public", q{the caller's settings stay});

make_table('idle');
$server->sql(maintain(q{'idle', '1 day', 1}));
$server->set_clock('@2026-12-18 09:00:00');
$server->sql(maintain(q{'idle', '1 day', 1}));
is(names('idle'), 'idle_2026_11_18 idle_2026_11_19 idle_2026_12_18 idle_2026_12_19', 'it follows the clock after an idle month');

# The manual's way out.
$server->sql('DROP TABLE events');
make_table('events');
$server->sql(q{CREATE TABLE events_rest PARTITION OF events DEFAULT;
               INSERT INTO events VALUES (7), (snowflake_compose(now(), 0, 0))});
like(
	$server->complaint(maintain("'events', '1 month', dry_run => $_")),
	qr/23514: default partition public.events_rest has rows.*ID \d{17,} belongs.*HINT: .*detach/s,
	"rows in a default partition are named, with dry_run $_") for qw(true false);
my $remedy = example('docs/queries.md', 'default-partition') =~ s/^CREATE TABLE.*//r;
$server->sql($remedy);
is($server->sql('SELECT tableoid::regclass FROM events ORDER BY id'), "events_rest\nevents_2026_12", 'the remedy moves them');

$server->sql('CREATE DATABASE brief');
$server->sql(
	q{CREATE EXTENSION snowflake; SELECT snowflake_set_layout('time=26 shard=17 sequence=20 tick=1s epoch=2025-01-01');
	  CREATE TABLE t (id bigint) PARTITION BY RANGE (id)}, 'brief');
like(
	$server->sql(maintain(q{'t', '1 month', 12}), 'brief'),
	qr/t_2027_02 FOR VALUES FROM [(]\d+[)] TO [(]MAXVALUE[)]\z/,
	q{the layout's last period is the last partition});

done_testing();
