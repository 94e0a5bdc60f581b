# What only the extension has to do for a pool: other databases, snowflake.shards, and leases.
use strict;
use warnings;
use Leases qw(create_registry leasing_from);
use Pool qw(call reserve reserve_many note_server_ids forget_spans none_overlap);
use Server;
use Test::More;

my $server = Server->create('main', clock => '+0');
sub set_pool { my ($shards) = @_; return "SELECT snowflake_set_pool('$shards', '20 min')" }
$server->sql('CREATE DATABASE other TEMPLATE postgres', 'template1');

note_server_ids($server, 100, 'other');
my $neighbour = $server->session('other');
$neighbour->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT snowflake_nextval(100)');
$server->sql(set_pool('100-199'));
my $held = reserve($server);
$neighbour->query('SELECT snowflake_nextval(100)');
like($neighbour->{stderr}, qr/55S03.*pool of database "postgres"/,
	'another database stops using a pooled shard, even in a transaction from before');
$neighbour->quit;
is($server->checked('clock') =~ s/:.*//sr, 'ok', 'a span is not taken for a clock that is behind');
# A dump of the whole server keeps the database's setting, and not the pool's note.
$server->sql('ALTER ROLE ALL RESET ALL');
$server->restart;
like($server->complaint('SELECT snowflake_nextval(100)', 'other'), qr/55S03.*pool of database "postgres"/,
	'and knows of the pool straight after a restart');
like($server->complaint(set_pool('199-299'), 'other'), qr/55S03.*shard 199 is in the pool of database "postgres"/,
	'two databases cannot pool one shard');

my $racer = $server->session('other');
$racer->query_safe('BEGIN; ' . set_pool('200-299'));
my $finish = $server->launch(set_pool('100-200'));
$server->wait_for(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'});
$racer->query_safe('COMMIT');
$racer->quit;
like(($finish->())[1], qr/55S03.*shard 200/, 'not even at the same time');

$server->sql('CREATE DATABASE copy TEMPLATE other', 'template1');
like($server->complaint(call(), 'copy'), qr/55S03.*database "other"/, 'a copy of a database grants nothing beside it');
like($server->sql(q{SELECT status FROM snowflake_check() WHERE name = 'pool'}, 'copy'), qr/error/, 'as its check says');
reserve($server, undef, 'other');
$server->sql('DROP DATABASE other');
is(reserve($server, undef, 'copy')->{shard}, 200, 'until that one is dropped');
$server->sql(set_pool('none'), 'copy');
note_server_ids($server, 200);
none_overlap('the databases of a server');

$server->sql('ALTER DATABASE copy SET snowflake.shard_id = 150000; ALTER DATABASE template1 SET snowflake.shard_id = 7');
like($server->complaint(set_pool('7-9')), qr/55000.*shard 7/, 'the default shard of another database is refused');

$server->reconfigure(q{snowflake.shards = '5,150-199'});
like($server->complaint(set_pool('100-199')), qr/55S03.*shards 100-149 are not owned/, 'the pool lies within snowflake.shards');
is(reserve($server, $held)->{shard}, 150, 'a holder moves off a shard that the server has lost');
like($server->checked('pool'), qr/^warning: shards 100-149 /, 'and the check says to take it out');

$server->set_clock('+20d');
reserve($server);
$server->set_clock('+0');
$server->restart;
like($server->complaint(call()), qr/55S01.*forget_future/s, 'a clock that was far ahead stops the pool');
$server->sql(q{SELECT snowflake_set_pool('150-199', '20 min', forget_future => true); SELECT snowflake_reset_horizon()});
cmp_ok(reserve($server)->{start}, '>', $held->{end}, 'until that future is forgotten');

like($server->complaint('DROP EXTENSION snowflake'), qr/pool_spans/, 'the pool keeps the extension from being dropped');
$server->sql(set_pool('none') . q{; DROP TABLE snowflake_internal.pool_settings, snowflake_internal.pool_spans;
	DROP EXTENSION snowflake; CREATE EXTENSION snowflake});
is($server->sql(q{SELECT to_regproc('snowflake_internal.pool_record')}), q{}, 'until it is empty and its tables are dropped');
$server->stop;
forget_spans();

my $registry = create_registry(conf => ['snowflake.lease_period = 5min']);
my @leasing = (leasing_from($registry), q{snowflake.shards = '5,100-109'}, 'snowflake.lease_period = 5min');
my $holder = Server->create('holder', conf => \@leasing);
$holder->first_id_after_refusals;
like($holder->complaint(set_pool('100-110')), qr/55S03.*110/, 'under leases, the pool lies within them');
$holder->sql(set_pool('100-109'));
$held = reserve($holder);
my $lease_end = 'SELECT (extract(epoch FROM span_end) * 1000)::bigint FROM leases WHERE shard = 100';
cmp_ok($held->{end}, '<=', $registry->sql($lease_end), 'a span ends with the lease');
$held = reserve($holder, $held);
$registry->stop;
Server::wait_until('renewals stop', sub { eval { $held = reserve($holder, $held) } ? 0 : 1 });
like($holder->complaint(call($held)), qr/55S03.*lease/, 'and is not renewed without it');
$registry->start;
Server::wait_until('renewals go on', sub { eval { $held = reserve($holder, $held) } });

$holder->stop;
my $successor = Server->create('successor', conf => \@leasing);
Server::wait_until('the successor issues', sub { eval { note_server_ids($successor, 100) } });
none_overlap('a clean stop does not give a span back');

done_testing();
