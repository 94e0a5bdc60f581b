# A fresh install, an updated release and a restored dump of one are the same, and keep all that the
# release offered.
# Releases: 1.0 1.1 1.2
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(append_to_file run_command);
use Server;
use Test::More;

my $server;

sub install
{
	my ($database, $sql) = @_;
	$server->sql("CREATE DATABASE $database");
	$server->sql(q{CREATE SCHEMA "odd place"; CREATE EXTENSION snowflake SCHEMA "odd place"; SET search_path = "odd place", public;} . $sql,
		$database);
	return;
}

sub dump_of
{
	my ($database, @options) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', @options, $server->connstr($database) ]);
	$dump =~ s/^.*setval.*snowflake_internal[.]updated_at.*//m;    # the time of the update
	return $errors ? BAIL_OUT($errors) : $dump;
}

sub restore
{
	my ($dump, $target) = @_;
	append_to_file($server->basedir . "/$target", $dump);
	$server->sql("CREATE DATABASE $target");
	return $server->command_ok([ qw(psql -X -v ON_ERROR_STOP=1 -f), $server->basedir . "/$target", $target ], "$target restores");
}

sub update { my ($database) = @_; return is($server->complaint('ALTER EXTENSION snowflake UPDATE', $database), q{}, "$database is updated") }

# A dump for pg_upgrade has each member's definition, comment, and present and initial privileges.
sub objects
{
	my ($database) = @_;
	my $dump = dump_of($database, qw(--binary-upgrade --schema-only));
	$dump =~ s/^(--|\\|SET |UPDATE pg_catalog.pg_class|WHERE oid = |SELECT pg_catalog.binary_upgrade_(?!set_record)).*\n//mg;
	my $dumped = $server->sql(q{SELECT extversion, extconfig::regclass[], extcondition FROM pg_extension WHERE extname = 'snowflake'}, $database);
	return [ $dumped, sort grep { /\S/ } split /\n{3,}/, $dump ];
}

# A function may gain optional arguments, and a result may gain columns.
my $surface = q{
	SELECT format('%s(%s) %s %s %s %s %s', proname, argument, provolatile, proparallel, proisstrict,
	              has_function_privilege('public', oid, 'EXECUTE'), result)
	FROM pg_proc, regexp_split_to_table(btrim(pg_get_function_result(oid), ')'), ', ') WITH ORDINALITY result,
	     regexp_split_to_table(pg_get_function_arguments(oid), ', ') WITH ORDINALITY argument
	WHERE proname ^@ 'snowflake' AND NOT obj_description(oid, 'pg_proc') ^@ 'internal:'
	UNION ALL
	SELECT format('%s %s %s %s', relname, attnum, attname, atttypid::regtype)
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE relname ^@ 'snowflake' AND relkind = 'v'};

my $grants = q{GRANT EXECUTE ON FUNCTION snowflake_lease, snowflake_advance TO app;
	REVOKE EXECUTE ON FUNCTION snowflake_convert, snowflake_nextval() FROM PUBLIC;
	REVOKE SELECT ON snowflake_leases FROM PUBLIC; GRANT SELECT ON snowflake_leases TO owner;
	GRANT ALL ON SEQUENCE snowflake_horizon, snowflake_dumped_horizon, snowflake_layout_in_use TO app;
	GRANT USAGE ON SCHEMA "odd place" TO app;
	CREATE VIEW public.mine AS SELECT shard, holder, name, issued FROM snowflake_leases JOIN snowflake_stats USING (shard), snowflake_check();};

my $conversions = q{SELECT snowflake_set_layout('longlife');
	CREATE TABLE public.serials (id serial PRIMARY KEY); INSERT INTO serials SELECT FROM generate_series(1, 50);
	CREATE TABLE public.identities (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY); INSERT INTO identities SELECT FROM generate_series(1, 70);
	SELECT snowflake_convert('serials', 'id'), snowflake_convert('identities', 'id');
	INSERT INTO serials DEFAULT VALUES; INSERT INTO identities DEFAULT VALUES};
my $path = q{SET search_path = "odd place", public;};
my $expired = "$path SELECT " . join ', ',
  map { "(SELECT count(*) FROM $_ WHERE snowflake_timestamp(id) < now() - interval '90 days')" } qw(serials identities);

sub update_beside_a_transaction
{
	my ($reader) = @_;
	$reader->query_safe(
		q{CREATE INDEX ON t (id); SET enable_seqscan = off; BEGIN; INSERT INTO t DEFAULT VALUES;
		  PREPARE recent AS SELECT count(*) FROM t WHERE snowflake_timestamp(id) > now() - interval '1 day'; EXECUTE recent});
	update('busy');
	is($reader->query_safe('INSERT INTO t DEFAULT VALUES; COMMIT; EXECUTE recent'), 2, 'beside a transaction that makes IDs, which goes on');
	return like($reader->query_safe('EXPLAIN EXECUTE recent'), qr/Index Cond/, 'and its plan uses the index');
}

for my $version (qw(1.2 1.1 1.0))
{
	note "From $version";
	next if $version < 1.2 && $server->pg_version->major >= 19;    # they do not compile there
	$server = Server->create_released("from_$version" =~ tr/./_/r, $version);
	$server->sql('CREATE ROLE app; CREATE ROLE owner');
	install(updated => q{});
	install(granted => $grants);
	install(converted => $conversions);
	install(busy => 'CREATE TABLE public.t (id bigint DEFAULT snowflake_nextval())');
	my $presets = $version < 1.2 ? 'snowflake_presets' : 'snowflake_internal.presets';
	install(moved => "REVOKE ALL ON FUNCTION $presets FROM PUBLIC; GRANT EXECUTE ON FUNCTION $presets TO app");
	my %dumps = map { $_ => dump_of($_) } qw(updated granted converted);
	my @released = split /\n/, $server->sql($surface, 'updated');
	cmp_ok(scalar @released, '>', 40, "$version has functions and views");

	$server->install_present_version;
	like($server->complaint("$path SELECT snowflake_nextval()", 'moved'), $version < 1.2 ? qr/55000: .*ALTER EXTENSION snowflake UPDATE/s : qr/\A\z/,
		'until the update, the library makes IDs under the SQL of 1.2, and under older SQL says to update');
	install(fresh => q{});
	install(fresh_granted => $grants);
	my %present = map { $_ => 1 } split /\n/, $server->sql($surface, 'fresh');
	is(join("\n", grep { !$present{$_} } @released), q{}, 'each function and view keeps its arguments, columns and properties');

	update($_) for qw(updated granted converted moved);
	restore($dumps{$_}, "old_$_") for sort keys %dumps;
	restore(dump_of($_), "new_$_") for qw(granted converted);
	my $fresh = objects('fresh');
	cmp_ok(scalar @{$fresh}, '>', 200, 'the dump shows the extension\'s members');
	is_deeply(objects($_), $fresh, "$_ equals fresh") for qw(updated old_updated);
	$fresh = objects('fresh_granted');
	for my $database (qw(granted old_granted new_granted))
	{
		is_deeply(objects($database), $fresh, "$database has the user's own grants and views");
		like($server->complaint("$path SET ROLE app; SELECT snowflake_id()", $database),
			qr/42501: permission denied for function snowflake_id/, 'and no way round a revoked generator');
	}
	is($server->sql(q{SELECT proacl::text FROM pg_proc WHERE oid = 'snowflake_internal.presets'::regproc}, 'moved'),
		'{postgres=X/postgres,app=X/postgres}', 'a function that moves keeps its grants');

	is($server->sql($expired, $_), '0|0', "no old key has a time in $_") for qw(converted new_converted old_converted);
	$server->sql('SELECT "odd place".snowflake_id()', 'old_converted');
	is( $server->sql("DROP EXTENSION snowflake CASCADE; CREATE EXTENSION snowflake SCHEMA \"odd place\"; $path
		              SELECT snowflake_current_layout() = 'longlife'", $_),
		't', "the layout of $_ outlives the extension") for qw(converted old_converted);

	my $reader = $server->session('busy');
	$reader->query_safe("$path BEGIN; TABLE snowflake_leases");
	like($server->complaint('ALTER EXTENSION snowflake UPDATE', 'busy'), qr/55P03/,
		'the update gives up, and does not make others queue behind a long transaction');
	$reader->query_safe('COMMIT');
	update_beside_a_transaction($reader) if $version >= 1.2;
	$reader->quit;
	is($server->sql(q{SELECT count(*) FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')}, 'updated'),
		0, 'the update leaves no table');
	$server->stop;
}

done_testing();
