# A pool that the extension's release 1.2 stored: under the new library, after the update, and from a dump.
# Releases: 1.2
use strict;
use warnings;
use Pool qw(call reserve reserve_many keep_spans note_server_ids none_overlap);
use Server;
use Test::More;

my $server = Server->create_released('main', '1.2');
my $subscriber = Server->create_released('subscriber', '1.2');
my $current = Server->create('current');
sub set_pool { my ($shards) = @_; return "SELECT snowflake_set_pool('$shards', '20 min');" }
my $tables = q{SELECT string_agg(relpersistence::text, '') FROM pg_class WHERE relname IN ('pool_settings', 'pool_spans')};

$server->sql('CREATE DATABASE other TEMPLATE postgres', 'template1');
my ($gone, $held) = reserve_many($server, set_pool('100-199') . call() x 2);
$server->sql(set_pool('101-199') . 'CREATE PUBLICATION everything FOR ALL TABLES;
	CREATE PUBLICATION named FOR TABLE snowflake_internal.pool_spans');
$subscriber->sql(set_pool('none') . 'TRUNCATE snowflake_internal.pool_settings;'
	  . "CREATE SUBSCRIPTION inbound CONNECTION '" . $server->connstr . q{ dbname=postgres' PUBLICATION everything});
$subscriber->wait_for('SELECT count(*) = 99 AND EXISTS (TABLE snowflake_internal.pool_settings) FROM snowflake_pool');
my $old = $server->session;
$old->query_safe('SELECT snowflake_id()');
my $dump = $server->basedir . '/dump';
$server->command_ok([ qw(pg_dump -Fc --no-publications -f), $dump, 'postgres' ], 'a dump is taken');

sub keeps_off
{
	my ($target, $database, $name) = @_;
	like($target->complaint('SELECT snowflake_id(150)', $database), qr/55S03.*pool/, "$name: the server keeps off the pool");
	return cmp_ok(note_server_ids($target, 100, $database)->{start}, '>=', $gone->{end}, "$name: and off the span of a shard that left");
}

sub renews
{
	my ($name, $connection) = @_;
	my ($next) = keep_spans($connection ? $connection->query_safe(call($held)) : $server->sql(call($held)));
	is("@{$next}{qw(shard start)}", "101 $held->{end}", "$name: the holder goes on from the end of its span");
	return $held = $next;
}

$server->install_present_version;
keeps_off($server, $_, "the new library in $_") for qw(postgres other);
renews('the new library');
reserve($server);

my $stop = $server->load(2, 'CALL snowflake_reserve(190 + :client_id, NULL, 0);');
# Both renewals begin in the old SQL, wait for the update, and end in the new.
my $update = $server->session;
$update->query_safe('BEGIN; ALTER EXTENSION snowflake UPDATE');
$server->wait_for(q{SELECT count(*) = 2 FROM pg_stat_activity WHERE application_name = 'pgbench' AND wait_event_type = 'Lock'});
$update->query_safe('COMMIT');
$update->quit;
is($server->sql($tables), 'uu', 'the update makes the tables unlogged');
is($server->sql('SELECT count(*) FROM snowflake_pool WHERE is_reserved AND shard < 190'), 2, 'and keeps their spans');
renews('the update');
is($stop->(), q{}, 'no renewal has failed meanwhile');
keeps_off($server, $_, "the update, in $_") for qw(postgres other);
renews('a connection with the old library', $old);
$old->query_safe(set_pool('101-209'));
$old->query('SELECT snowflake_id(205)');
like($old->{stderr}, qr/55S03.*pool/, 'which can change the pool, and keeps off its shards');
$old->quit;
$server->crash;
$server->start;
reserve_many($server, call() x 5);
keeps_off($server, 'postgres', 'a crash');
none_overlap('the update');

$subscriber->sql('ALTER EXTENSION snowflake UPDATE');
like($subscriber->complaint(call()), qr/55000.*no pool/, 'a subscriber does not adopt the rows of its publisher');

my $updated = $server->basedir . '/updated';
$server->command_ok([ qw(pg_dump -Fc --no-publications -f), $updated, 'postgres' ], 'a dump is taken after the update');
$server->stop;
for my $file ($dump, $updated)
{
	my $name = $file =~ s{.*/}{}r;
	$current->sql("CREATE DATABASE $name TEMPLATE template0");
	$current->command_ok([ qw(pg_restore -e -j2 -d), $name, $file ], "$name restores");
	keeps_off($current, $name, $name) if $file eq $dump;
	like($current->sql(q{SELECT status, detail FROM snowflake_check() WHERE name = 'pool'}, $name), qr/^ok/, 'the check is content');
	reserve_many($current, call() x 5, $name);
	is($current->sql($tables, $name), 'uu', 'after a grant, its tables are unlogged');
	none_overlap("the restore of $name");
	$current->sql("DROP DATABASE $name");
}

done_testing();
