# A 1.2 database with one of everything takes writes through the package's upgrade and the update.
# It goes on afterwards, after a restore of its dump, and after pg_upgrade.
# Releases: 1.2
use strict;
use warnings;
use Leases qw(leasing_from);
use Manual qw(example);
use Online qw(online run_before steps_of);
use Pool qw(reserve);
use Server;
use Test::More;

my $registry = Server->create_released('registry', '1.2');
$registry->sql('CREATE ROLE leaser LOGIN; GRANT EXECUTE ON FUNCTION snowflake_lease TO leaser');
my @conf = (q{snowflake.shards = '0-15'}, 'client_min_messages = error');
my $server = Server->create_released('main', '1.2', conf => [ leasing_from($registry), @conf ]);
my $large = 4_000_000_000_000_000;
$server->sql(
	qq{SELECT snowflake_set_layout('instagram'), snowflake_create_key('urls');
	   CREATE TABLE converted (id serial PRIMARY KEY); CREATE TABLE by_hand (id bigserial PRIMARY KEY);
	   CREATE TABLE under_way (id serial PRIMARY KEY, body text DEFAULT 'text');
	   CREATE TABLE sealed (id bigint PRIMARY KEY DEFAULT snowflake_id());
	   INSERT INTO converted SELECT FROM generate_series(1, 100); INSERT INTO by_hand SELECT FROM generate_series(1, 100);
	   INSERT INTO under_way SELECT FROM generate_series(1, 5000);
	   SELECT snowflake_convert('converted', 'id'); ALTER TABLE by_hand ALTER id SET DEFAULT snowflake_id();
	   INSERT INTO sealed VALUES (snowflake_id(7)); SELECT snowflake_seal('7', '{sealed.id}')});
$server->wait_for('SELECT snowflake_shards() @> int4range(10, 16)');
$server->sql(q{SELECT snowflake_set_pool('10-15', '30 seconds')});
my $span = reserve($server);
my $conversion = q{'{under_way.id}'};
run_before($server, qr/swap/, steps_of($server, $conversion));

# 1.2 took these bounds from the sequences, and recorded nothing.
my %inferred = (
	counted => [ "SELECT setval('t_id_seq', $large); INSERT INTO t DEFAULT VALUES", $large + 1 ],
	set_to_an_id => [ q{SELECT setval('t_id_seq', snowflake_compose(now() - interval '1 min', 5, 0))}, 503_316_479_999 ],
	above_ids => [
		"SELECT setval('t_id_seq', $large); CREATE TABLE early (id bigint DEFAULT snowflake_id()); INSERT INTO early VALUES ($large - 5)",
		503_316_479_999 ]);
for my $database (keys %inferred)
{
	$server->sql("CREATE DATABASE $database");
	$server->sql("CREATE EXTENSION snowflake; CREATE TABLE t (id bigserial); $inferred{$database}[0]; ALTER TABLE t ALTER id SET DEFAULT snowflake_id()",
		$database);
}

my $stored = q{SELECT snowflake_current_layout(), snowflake_encrypt_with(1, 'urls'), (SELECT min(id) FROM sealed),
	(SELECT count(*) FROM (SELECT id FROM converted UNION ALL SELECT id FROM by_hand) k WHERE snowflake_timestamp(id) IS NULL)};
my $as_stored = $server->sql($stored);
like($as_stored, qr/\|200\z/, '1.2 knows its old keys');

my $writes = join q{}, map { "INSERT INTO $_ DEFAULT VALUES;\n" } qw(converted by_hand under_way sealed);
my $counts = 'SELECT (SELECT count(*) - 100 FROM converted), (SELECT count(*) - 5000 FROM under_way)';

# After a restart, the pool and the lease may start ahead of the clock.
sub renew
{
	my ($target, $held, $database) = @_;
	my $renewed;
	Server::wait_until('the span is renewed', sub { $renewed = eval { reserve($target, $held, $database) } });
	return $renewed;
}

sub await_writes
{
	my $count = $server->sql('SELECT count(*) FROM sealed');
	return $server->wait_for("SELECT count(*) > $count + 20 FROM sealed");
}

sub goes_on
{
	my ($target, $database, $name) = @_;
	return subtest $name => sub {
		is($target->complaint("BEGIN; $writes COMMIT", $database), q{}, 'it takes writes');
		is($target->sql($stored, $database), $as_stored, 'the layout, the stored key and the old keys are as they were');
		like($target->complaint('SELECT snowflake_id(10)', $database), qr/55S03/, 'the server stays off the pool');
		my $next = renew($target, undef, $database);
		ok($next->{shard} != $span->{shard} || $next->{start} >= $span->{end}, 'the pool grants nothing of the live span');
	};
}

sub stays_sealed
{
	my ($target, $name) = @_;
	return like($target->complaint('DELETE FROM sealed'), qr/55S03: shard 7 is sealed/, "the seal holds $name");
}

sub finishes_converting
{
	my ($target, $database, $name) = @_;
	$target->sql(online($conversion) . ' \gexec', $database);
	return like($target->sql("$counts, pg_typeof(id) FROM under_way LIMIT 1", $database), qr/^(\d+)\|\1\|bigint\z/,
		"the conversion finishes with every row $name");
}

my $old_writers = $server->load(1, "BEGIN;\n${writes}COMMIT;\n\\sleep 5 ms\n");
await_writes();
$server->command_ok([ qw(pg_dump -f), $server->basedir . '/before.sql', 'postgres' ], 'a dump of 1.2 is taken');
$registry->install_present_version;
$registry->restart;
await_writes();
is($old_writers->(), q{}, 'no write fails during the upgrade of the package');
$server->await_renewal(1);
$server->restart;    # Leases need preloading.
$server->first_id_after_refusals;

my $writers = $server->load(2, "BEGIN;\n${writes}COMMIT;\n\\sleep 5 ms\n");
await_writes();
$server->await_renewal(1);
is($server->sql($stored), $as_stored, 'the new library reads what 1.2 stored');
stays_sealed($server, 'before the update');
$span = renew($server, $span);
$_->sql('ALTER EXTENSION snowflake UPDATE') for $registry, $server;
await_writes();
$server->await_renewal(1);
$server->command_ok([ qw(pg_dump -f), $server->basedir . '/after.sql', 'postgres' ], 'a dump is taken after the update');
finishes_converting($server, 'postgres', 'after the update');
await_writes();
is($writers->(), q{}, 'no write fails before the update, during it or after it');
is(renew($server, $span)->{shard}, $span->{shard}, 'a holder renews its span');
goes_on($server, 'postgres', 'after the update');
stays_sealed($server, 'after it');
like($server->checked('lease'), qr/^ok: shards leased: 16; leases lost: 0/, 'no lease is lost');
like($server->sql(example('README.md', 'main-job') =~ s/^CREATE EXTENSION.*//r), qr/^\d+\|20\d\d-.*\|5\|\d+$/m, q{the README's main job runs});

for my $database (sort keys %inferred)
{
	is($server->sql('ALTER EXTENSION snowflake UPDATE; SELECT snowflake_old_keys()', $database), $inferred{$database}[1],
		"the update records a bound that 1.2 inferred, unless real IDs lie below it: $database");
}

for my $dump (qw(before after))
{
	my $restored = Server->create("restored_$dump", conf => \@conf);
	$restored->sql('CREATE DATABASE shop');
	$restored->command_ok([ qw(psql -X -v ON_ERROR_STOP=1 -f), $server->basedir . "/$dump.sql", 'shop' ], "the dump from $dump the update restores");
	finishes_converting($restored, 'shop', 'after that restore');
	goes_on($restored, 'shop', 'after that restore');
	$restored->stop;
}

my $upgraded = Server->create('upgraded', conf => \@conf);
my $id = $server->next_id;
$upgraded->upgrade_from($server);
$upgraded->issues_above($id, 'after pg_upgrade, IDs go on above the old ones');
goes_on($upgraded, 'postgres', 'after pg_upgrade');
stays_sealed($upgraded, 'after pg_upgrade');

done_testing();
