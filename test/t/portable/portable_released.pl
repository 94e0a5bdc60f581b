# A database with the portable file of release 1.2 takes writes while the new file runs, and goes on
# afterwards and from its dumps.
# Releases: 1.2
use strict;
use warnings;
use Pool qw(call reserve reserve_many none_overlap);
use Portable;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $released = slurp_file(Server::installation_of('1.2') =~ s/\Q$ENV{INSTALL_PREFIX}\E\z//r . '/portable.sql');
my $server = Portable->create('main', clock => '+0');
$server->sql('DROP DATABASE postgres; CREATE DATABASE postgres OWNER app; CREATE ROLE web LOGIN', 'template1');
$server->as(app => $released . q{
	SELECT snowflake_set_layout('instagram'); SELECT snowflake_set_shard(7); SELECT snowflake_set_old_keys(1e13::bigint);
	CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id(), n integer); GRANT ALL ON photos TO web;
	CREATE INDEX ON photos (snowflake_timestamp(id, 'instagram'));
	CREATE VIEW dated AS SELECT id, snowflake_timestamp(id) AS made FROM photos;
	INSERT INTO photos VALUES (1), (1e13); INSERT INTO photos (n) SELECT generate_series(1, 100);
	SELECT snowflake_set_pool('100-199', '20 min'); GRANT EXECUTE ON PROCEDURE snowflake_reserve TO web});
my ($held) = reserve_many($server, call() x 3);
my $last_old = $server->sql('SELECT max(id) FROM photos');
my $stored = "SELECT md5(string_agg(d::text, '' ORDER BY id)), count(made), snowflake_current_layout(), snowflake_old_keys()
	FROM dated d WHERE id <= $last_old";
my $as_stored = $server->sql($stored);

sub take_dump
{
	my ($name) = @_;
	my $file = $server->basedir . "/$name";
	$server->command_ok([ qw(pg_dump -Fc -f), $file, 'postgres' ], "a dump is taken $name");
	return $file;
}

sub goes_on
{
	my ($target, $database, $name) = @_;
	return subtest $name => sub {
		is($target->sql($stored, $database), $as_stored, 'the rows read as they did');
		is($target->as(web => 'INSERT INTO photos DEFAULT VALUES RETURNING snowflake_shard(id), id > (SELECT max(id) FROM photos)', $database),
			'7|t', 'IDs go on above them, on the shard');
		like($target->complaint('SELECT snowflake_id(150)', $database), qr/55S03/, 'and not on the pool\'s');
		is(scalar reserve_many($target, "SET SESSION AUTHORIZATION web;\n" . call() x 5, $database), 5, 'the role still reserves');
		none_overlap('spans');
		is($target->sql(q{SELECT * FROM snowflake_check() WHERE status = 'error'}, $database), q{}, 'the check finds no error');
	};
}

my %dumps = (before => take_dump('before'));
my $stop = $server->load(4, "INSERT INTO photos (n) SELECT generate_series(1, 5);\n\\sleep 1 ms\nCALL snowflake_reserve(190 + :client_id, NULL, 0);");
my $open = $server->session;
$open->query_safe('BEGIN; INSERT INTO photos DEFAULT VALUES');
is($server->run_file('snowflake.sql', 'postgres', qw(-1 -U app)), q{}, 'the new file runs beside writers, renewals and an open transaction');
$open->query_safe('INSERT INTO photos DEFAULT VALUES; COMMIT; INSERT INTO photos DEFAULT VALUES');
$open->quit;
my $rows = $server->sql('SELECT count(*) FROM photos');
$server->wait_for("SELECT count(*) > $rows + 100 FROM photos");
is($stop->(), q{}, 'none of which fails');
is($server->sql(q{SELECT * FROM snowflake_check() WHERE status <> 'ok'}), q{}, 'the check is content');
is($server->sql('SELECT count(*) FROM snowflake_pool WHERE is_reserved AND shard < 190'), 3, 'the spans are kept');
is("@{ reserve($server, $held) }{qw(shard start)}", "100 $held->{end}", 'and a holder goes on from the end of its own');
goes_on($server, 'postgres', 'after the update');

$server->install('fresh');
my ($updated, $fresh) = map {
	my $dump = $server->dump_of($_, qw(-s -n snowflake_portable));
	[ grep { !/^\\|MINVALUE|^    RETURN .*::(bigint|int4multirange|snowflake_portable.layout);/ } split /\n/, $dump ]
} qw(postgres fresh);
is_deeply($updated, $fresh, 'the internal schema is that of a first install');

$dumps{after} = take_dump('after');
$server->stop;
my $target = Portable->create('target', clock => '+0');
$target->sql('CREATE ROLE web LOGIN');
my $offset = 0;
for my $when (qw(before after))
{
	$target->sql("CREATE DATABASE $when OWNER app");
	$target->command_ok([ qw(pg_restore -e -d), $when, $dumps{$when} ], "the dump from $when restores");
	$target->as(app => Portable::script(), $when) if $when eq 'before';
	goes_on($target, $when, "the dump from $when");
	# The two must not grant at the same time.
	$target->set_clock('+' . ($offset += 1300));
}

done_testing();
