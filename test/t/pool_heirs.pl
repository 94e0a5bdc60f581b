# Spans that outlive their pool, and a restart, against the server's other databases.
use strict;
use warnings;
use Pool qw(call reserve note_server_ids none_overlap);
use Server;
use Test::More;

my $server = Server->create('main', clock => '+0');

sub set_pool
{
	my ($database, $shards, $period) = @_;
	return $server->sql("SELECT snowflake_set_pool('$shards', '" . ($period // '20 min') . q{')}, $database);
}

# Each pools two shards, and has a span on both.
my %first_shard = (emptied => 100, emptied_dropped => 200, dropped => 300, shortened => 400);
for my $database (sort keys %first_shard)
{
	my $shard = $first_shard{$database};
	$server->sql("CREATE DATABASE $database TEMPLATE postgres", 'template1');
	set_pool($database, "$shard-" . ($shard + 1));
	reserve($server, undef, $database) for 1 .. 2;
}
set_pool($_, 'none') for qw(emptied emptied_dropped);
set_pool('shortened', '400-401', '1 s');
$server->sql("DROP DATABASE $_") for qw(emptied_dropped dropped shortened);
$server->restart;

note_server_ids($server, $_) for 100, 200;
none_overlap('IDs on a shard that has left the pool of another database');
like($server->complaint('SELECT snowflake_nextval(300)'), qr/55S03.*pool that was dropped.*snowflake_set_pool/s,
	'the shards of a pool that was dropped stay closed');

$server->restart;
set_pool('postgres', '101', '1 min');
like($server->complaint(call()), qr/55S01/, 'a shard is not granted while a span of a longer period lasts');
$server->restart;
note_server_ids($server, $_, 'emptied') for 201, 300, 400;
none_overlap('IDs on the shards of a pool that was dropped, once they are freed');

my $offset = 0;
for my $ending (q{SELECT snowflake_set_pool('none')}, "\\c template1\nDROP DATABASE emptied")
{
	$server->set_clock('+' . ($offset += 2600));
	set_pool('postgres', 'none');
	set_pool('emptied', '500');
	reserve($server, undef, 'emptied');
	$server->sql($ending, 'emptied');
	$server->restart;
	$server->sql('SET client_min_messages = error; DROP DATABASE IF EXISTS heir; CREATE DATABASE heir;'
		  . "\\c heir\nCREATE EXTENSION snowflake");
	set_pool('heir', '500');
	is(reserve($server, undef, 'heir')->{shard}, 500, 'another database pools the shard, and grants at once');
	none_overlap('a pool that passes to another database');
	set_pool('heir', 'none');
}

$server->set_clock('+' . ($offset += 2600));
set_pool($_, 'none') for qw(heir postgres);
is($server->sql('SELECT count(*) FROM pg_db_role_setting'), 0, 'no setting is left when the spans have ended');

done_testing();
