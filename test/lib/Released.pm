# What a real release stored and runs goes on under this version: before the update, after it, and
# after a restore, with the clock set back.
package Released;

use strict;
use warnings;
use Exporter 'import';
use Leases qw(leasing_from);
use List::Util qw(uniq);
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

our @EXPORT_OK = qw(check_release);

my ($version, $current, $registry, $app, $old_worker, $id, $stored, $as_stored, $old_connection, $new_connection, $stop);

# The library runs under the SQL of 1.2, and under no older one.
sub runs_before_update { return $version >= 1.2 }

sub fill
{
	$current = Server->create('current', clock => '-300');
	$registry = Server->create_released('registry', $version);
	$registry->sql('CREATE ROLE leaser LOGIN; GRANT EXECUTE ON FUNCTION snowflake_lease TO leaser');
	$app = Server->create_released('app', $version, clock => '+0', conf => [ leasing_from($registry) ]);
	$old_worker = Server->create_released('old_worker', $version,
		conf => [ leasing_from($registry), 'snowflake.shard_id = 6' ]);
	is($app->sql('SELECT extversion FROM pg_extension ORDER BY oid DESC LIMIT 1'), $version, "the servers run $version");

	$_->sql('CREATE ROLE website') for $app, $current;
	$current->sql('CREATE ROLE leaser');
	$app->sql(
		q{SELECT snowflake_set_layout('instagram');
		  CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_nextval()) PARTITION BY HASH (id snowflake_shard_ops);
		  CREATE TABLE even PARTITION OF photos FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		  CREATE TABLE odd PARTITION OF photos FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		  CREATE INDEX by_time ON photos (snowflake_timestamp(id, 'instagram'));
		  CREATE INDEX by_text ON photos (snowflake_to_base62(id));
		  CREATE VIEW decoded AS SELECT id, d.*, snowflake_to_uuid(id) FROM photos, snowflake_decode(id) d
		      WHERE snowflake_between(id, '2020-01-01', 'infinity');
		  CREATE TABLE layouts AS SELECT layout FROM snowflake_layouts;
		  CREATE INDEX ON layouts USING hash (layout);
		  CREATE TABLE orders (id serial PRIMARY KEY); CREATE TABLE lines (order_id int REFERENCES orders);
		  INSERT INTO orders DEFAULT VALUES; SELECT snowflake_convert('orders', 'id');
		  GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO website; GRANT EXECUTE ON FUNCTION snowflake_advance TO website;
		  INSERT INTO photos SELECT FROM generate_series(1, 100);
		  INSERT INTO photos SELECT snowflake_compose('2021-01-01', g, 0) FROM generate_series(1, 100) g});
	$id = $app->sql('INSERT INTO orders DEFAULT VALUES RETURNING id');

	# Each row is found again through its partition and its indexes.
	$stored = qq{SET enable_seqscan = off;
		SELECT md5(string_agg(d::text, '' ORDER BY id)), count(*) FROM decoded d WHERE id < $id
		AND EXISTS (SELECT FROM photos p WHERE p.id = d.id OFFSET 0)
		AND EXISTS (SELECT FROM photos p WHERE snowflake_timestamp(p.id, 'instagram') = created_at OFFSET 0)
		AND EXISTS (SELECT FROM photos p WHERE snowflake_to_base62(p.id) = snowflake_to_base62(d.id) OFFSET 0);
		SELECT count(*) FROM snowflake_layouts l WHERE EXISTS (SELECT FROM layouts WHERE layout = l.layout OFFSET 0)};
	$as_stored = $app->sql($stored);
	like($as_stored, qr/\|200\n\d+\z/, "$version finds its rows");
	return;
}

sub goes_on
{
	my ($server, $database, $name) = @_;
	return subtest $name => sub {
		is($server->sql($stored, $database), $as_stored, 'the rows read as they did');
		$server->issues_above($id, 'IDs go on above the old ones', $database);
		cmp_ok($server->sql('INSERT INTO orders DEFAULT VALUES RETURNING id', $database), '>', $id, 'also for the converted key');
		is( $server->sql(q{SELECT count(*) FROM orders WHERE snowflake_timestamp(id) < now() - interval '90 days'}, $database),
			0, 'whose old key has no time');
		is($server->complaint("SET ROLE website; SELECT snowflake_advance(1)", $database), q{}, 'the grants hold');
		is($server->sql(q{SELECT * FROM snowflake_check() WHERE status = 'error'}, $database), q{}, 'the check finds no error');
	};
}

sub restore_dumps
{
	$old_worker->next_id;
	for my $source ($app, $registry)
	{
		my $dump = $source->basedir . '/dump';
		$source->command_ok([ qw(pg_dump -f), "$dump.sql" ], 'a plain dump is taken');
		$source->command_ok([ qw(pg_dump -Fd -j2 -f), $dump ], 'and a parallel one');
		my ($plain, $parallel) = map { $source->name . "_$_" } qw(plain parallel);
		$current->sql("CREATE DATABASE $_") for $plain, $parallel;
		$current->command_ok([ qw(psql -X -v ON_ERROR_STOP=1 -f), "$dump.sql", $plain ], 'the one restores');
		$current->command_ok([ qw(pg_restore -e -j2 -d), $parallel, $dump ], 'and the other');
	}
	for my $way (qw(plain parallel))
	{
		$current->restart;
		goes_on($current, "app_$way", "after a $way restore");
		is($current->sql('SELECT array_agg(shard ORDER BY shard) FROM snowflake_leases', "registry_$way"),
			'{5,6}', "a $way restore keeps the leases");
	}
	return;
}

sub upgrade_the_package
{
	($old_connection, $new_connection) = map { $registry->session } 1, 2;
	my @ids = $old_connection->query_safe('SELECT snowflake_nextval()');
	$stop = $old_worker->load(1, "SELECT snowflake_nextval();\n\\sleep 1 ms\n");
	$registry->sql('CREATE TABLE both_made (id bigint PRIMARY KEY)');
	$registry->install_present_version;
	like(($old_connection->query('ALTER EXTENSION snowflake UPDATE'), $old_connection->{stderr})[-1], qr/55000: .*old library.*Connect again/s,
		'a connection with the old library cannot run the update');
	$old_connection->{stderr} = q{};
	if (!runs_before_update())
	{
		like($registry->complaint('SELECT snowflake_nextval()'), qr/55000: .*ALTER EXTENSION snowflake UPDATE/s, 'a new connection says to update');
		return cmp_ok($old_connection->query_safe('SELECT snowflake_nextval()'), '>', $ids[0], 'and an old one goes on');
	}
	push @ids, map { $_->query_safe('SELECT snowflake_nextval()') } ($new_connection, $old_connection) x 20;
	is_deeply(\@ids, [ sort { $a <=> $b } uniq @ids ], 'old and new connections make IDs side by side, in order');
	my $fill = 'INSERT INTO both_made SELECT snowflake_nextval() FROM generate_series(1, 200000)';
	my $filled = $registry->launch($fill);
	$old_connection->query_safe($fill);
	is(($filled->())[1], q{}, 'and at the same time, with no duplicate');
	return;
}

sub await_renewals
{
	my $now = $registry->sql('SELECT now()');
	return $registry->wait_for("SELECT count(*) = 2 FROM snowflake_leases WHERE renewed_at > '$now'");
}

sub update_under_load
{
	my ($server, $sql) = @_;
	my $stop_load = runs_before_update() ? $server->load(2, $sql) : sub { q{} };
	$server->sql('ALTER EXTENSION snowflake UPDATE');
	await_renewals();
	my $complaints = $stop_load->();
	return runs_before_update() && is($complaints, q{}, 'no call fails while ' . $server->name . ' is updated');
}

sub restart_behind
{
	my ($clock) = @_;
	$app->stop;
	$app->set_clock($clock);
	return $app->start;
}

sub update_a_holder
{
	restart_behind('-20');
	goes_on($app, 'postgres', 'the new library under the old SQL') if runs_before_update();
	update_under_load($app, 'INSERT INTO photos DEFAULT VALUES; SELECT count(*) FROM decoded WHERE id = 1');
	$id = $app->next_id;
	$stored =~ s/WHERE id < \d+/WHERE id < $id/;
	$as_stored = $app->sql($stored);
	restart_behind('-25');
	goes_on($app, 'postgres', 'after the update');
	$app->set_clock('+0');
	return;
}

sub update_the_registry
{
	my $leases = 'SELECT shard, holder_id, span_start FROM snowflake_leases ORDER BY 1';
	my $held = $registry->sql($leases);
	update_under_load($registry, 'INSERT INTO both_made SELECT snowflake_nextval()');
	is($stop->(), q{}, 'an old worker renews all along, under the old SQL and the new');
	is($registry->sql($leases), $held, 'the update keeps every lease');
	like($old_worker->checked('lease'), qr/^ok: shards leased: 1; leases lost: 0/, 'the old worker has lost none');
	$old_worker->reconfigure('snowflake.shard_id = 7');
	is($old_worker->sql('SELECT snowflake_shard(' . $old_worker->first_id_after_refusals . ')'),
		7, 'and gets a new one from the new registry');

	my $main_job = slurp_file("$ENV{SOURCE_DIR}/scripts/demo-sql/single.sql") =~ s/^CREATE EXTENSION.*//mr;
	like($registry->sql($main_job), qr/^1,000,000\|/m, 'the main job runs on a database that was updated with no restart');
	return;
}

sub check_release
{
	($version) = @_;
	fill();
	restore_dumps();
	upgrade_the_package();
	update_the_registry();
	cmp_ok($old_connection->query_safe('SELECT snowflake_nextval()'), '>', 0, 'a connection with the old library outlives the update')
	  if runs_before_update();
	$_->quit for $old_connection, $new_connection;
	update_a_holder();
	return done_testing();
}

1;
