# Spans that outlive their pool, and a restart, against the server's other databases.
use strict;
use warnings;
use Pool qw(call reserve reserve_many note_server_ids forget_spans none_overlap);
use Server;
use Test::More;

my $server = Server->create('main', clock => '+0');
$server->sql('CREATE DATABASE heir TEMPLATE postgres', 'template1');
my $offset = 0;
sub set_pool { my ($shards, $period) = @_; return "SELECT snowflake_set_pool('$shards', '" . ($period // '20 min') . q{');} }

sub outlive_spans
{
	$server->set_clock('+' . ($offset += 2600));
	forget_spans();
	# A pool that was there before the restart would have a fence of its own.
	return $server->sql(set_pool('none') . 'DROP TABLE snowflake_internal.pool_settings, snowflake_internal.pool_spans;
		DROP EXTENSION snowflake; CREATE EXTENSION snowflake', 'heir');
}

# Leaves a span on each of three shards, which the server's memory no longer knows of.
sub end_pool
{
	my ($ending) = @_;
	outlive_spans();
	$server->sql('SET client_min_messages = error; DROP DATABASE IF EXISTS old; CREATE DATABASE old TEMPLATE postgres', 'heir');
	reserve_many($server, set_pool('100-102') . call() x 3, 'old');
	$server->sql($ending, 'old');
	return $server->restart;
}

my $drop = "\n\\c heir\nDROP DATABASE old";
for my $case (
	[ 'emptied', set_pool('none') ],
	[ 'emptied and dropped', set_pool('none') . $drop ],
	[ 'dropped', $drop ],
	[ 'shortened and dropped', set_pool('100-102', '1 s') . $drop ])
{
	my ($name, $ending) = @{$case};
	end_pool($ending);
	if ($name =~ /emptied/)
	{
		note_server_ids($server, 102);
		none_overlap("$name: IDs of another database");
		$server->restart;
	}
	else
	{
		like($server->complaint('SELECT snowflake_nextval(102)'), qr/55S03.*pool that was dropped.*snowflake_set_pool/s,
			"$name: its shards stay closed");
	}
	$server->sql(set_pool('100'), 'heir');
	is(reserve($server, undef, 'heir')->{shard}, 100, "$name: the next pool grants at once");
	note_server_ids($server, 101, 'heir');
	none_overlap("$name: the next pool, and IDs beside it");
}

end_pool(set_pool('none'));
like($server->complaint(set_pool('100', '1 min') . call(), 'heir'), qr/55S01/, 'a pool with a shorter period waits for the span');

# A crash empties the table, so the note that is written after it has to go by the last one.
outlive_spans();
reserve_many($server, set_pool('200') . call(), 'heir');
$server->sql(set_pool('none'), 'heir');
$server->crash;
$server->start;
$server->sql(set_pool('201', '5 min'), 'heir');
$server->restart;
note_server_ids($server, 200);
none_overlap('a crash forgets no shard that has left');

outlive_spans() for 1, 2;
$server->sql('DROP DATABASE old;' . set_pool('none'), 'heir');
is($server->sql('SELECT count(*) FROM pg_db_role_setting'), 0, 'no setting is left when the spans have ended');

done_testing();
