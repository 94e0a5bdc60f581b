# Where a move meets the other features: a range as the shard id, spread old keys, colocated keys and a pool.
use strict;
use warnings;
use Move;
use Server;
use Test::More;

my $one = Move::server(one => '0-7,100-103', conf => ["snowflake.shard_id = '0-4'"]);
Move::skip_without_row_filters($one);
my $two = Move::server(two => '8', clock => '-60');
my $move = Move->new($one, $two, keys => '{users.id, photos.user_id, teams.id, notes.team_id}', more => q{, max_pause => '1 min'});
Move::fill($one);

# Old keys keep their shards through a conversion.
$_->sql(
	q{CREATE TABLE teams (id serial PRIMARY KEY); CREATE TABLE notes (id bigserial PRIMARY KEY, team_id integer REFERENCES teams);
	  SELECT snowflake_spread_old_keys('0-7')}) for $one, $two;
$one->sql('INSERT INTO teams SELECT FROM generate_series(1, 80); INSERT INTO notes (team_id) SELECT id FROM teams');
my $placed = 'SELECT count(*) FROM teams WHERE id <= 80 AND snowflake_shard(id) = id % 8';
$_->sql(q{SELECT statement FROM snowflake_convert_online('{teams.id}') \gexec} . "\nSELECT snowflake_colocate('notes', 'team_id')") for $one, $two;
is($one->sql($placed), 80, 'a conversion leaves spread keys on their shards');
is($one->sql('INSERT INTO notes (team_id) VALUES (13) RETURNING snowflake_shard(id)'), 5, 'and a new child follows its old parent');

# A parent that an application has made on a shard of the pool.
sub reserve { return (split /[|]/, $one->sql('CALL snowflake_reserve()'))[ 0, 2 ] }
$one->sql(q{SELECT snowflake_set_pool('100-103', '3 seconds')});
my ($lent) = reserve();
my $team = $one->sql("INSERT INTO teams VALUES (snowflake_compose(now(), $lent, 0)) RETURNING id");
like($one->complaint("INSERT INTO notes (team_id) VALUES ($team)"), qr/55S03.*pool/s, 'a colocated key is not made on a lent shard');
is($one->complaint("INSERT INTO notes VALUES (snowflake_compose(now(), $lent, 1), $team)"), q{}, 'but the application may bring one');
is($one->sql('SELECT max(snowflake_pick_shard()) FROM generate_series(1, 500)'), 7, 'and no new tenant is put there');

like($move->attempt('move'), qr/55000.*shard_id is 0-4, which would move/s, 'a range that includes a moving shard is refused');
$one->reconfigure(q{snowflake.shard_id = '0-3'});
$one->sql(q{SELECT snowflake_set_pool('6', '3 seconds')});
like($move->attempt('move'), qr/55000.*the pool has shards 6/s, 'so is a pool that does');
$one->sql(q{SELECT snowflake_set_pool('none')});

# An application reserves a moving shard while the source is being sealed, after the last check.
my $ranged = $one->session;
$ranged->query_safe(q{SET snowflake.shard_id = '3-5'; SELECT count(snowflake_id()) FROM generate_series(1, 10000)});
my ($release, $running) = $move->pause_before_seal;
my $writer = $one->session;
$writer->query_safe('BEGIN; LOCK users IN ROW EXCLUSIVE MODE');
$release->();
$one->wait_for(q{SELECT count(*) > 0 FROM pg_locks WHERE relation = 'users'::regclass AND mode = 'ShareUpdateExclusiveLock'});
$two->wait_for(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE state = 'idle in transaction'});
$one->wait_for(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE query LIKE '%handing over' AND wait_event IN ('virtualxid', 'PgSleep')});
$one->sql(q{SELECT snowflake_set_pool('6', '10 seconds')});
my (undef, $end_ms) = reserve();
$one->sql(q{SELECT snowflake_set_pool('none')});
$writer->quit;
like($running->(), qr/55000.*may still have shards 6.*unsealed/s, 'the target does not take over a shard that an application has');
$one->wait_for("SELECT count(*) = 0 FROM snowflake_check_move('4-7', '$move->{keys}') WHERE detail ^@ 'applications'");
is($move->attempt('move'), q{}, 'it does when the reservation has ended');
cmp_ok($two->sql('SELECT extract(epoch FROM snowflake_timestamp(snowflake_id(6))) * 1000'), '>=', $end_ms, 'and goes on above it, whatever its clock');
is($ranged->query(q{DO $$ BEGIN PERFORM snowflake_id(); EXCEPTION WHEN SQLSTATE '55S03' THEN SET application_name = refused; END $$; SHOW application_name}),
	'refused', 'a connection whose range has lost shards makes no IDs');
$ranged->quit;
like($two->complaint('SELECT snowflake_id(1)'), qr/55S03.*moves have brought more.*If no server has it/s, 'no hint leads to a shard of the other server');
like($one->complaint(q{SELECT snowflake_set_pool('6')}), qr/55S03.*not owned/, 'and the source cannot lend them');

$move->run('finish');
is(join(q{ }, map { $_->sql("$placed; SELECT count(*) FROM notes") =~ tr/\n/,/r } $one, $two), '40,41 40,41', 'old teams have moved with their notes');
like($_->complaint(q{SELECT snowflake_spread_old_keys('0-3')}), qr/55000.*Shards have moved/s, 'their spread is now fixed') for $one, $two;
$two->sql(q{CREATE TABLE large (id bigserial PRIMARY KEY); INSERT INTO large VALUES (1e12); SELECT setval('large_id_seq', 1e12::bigint)});
like($two->complaint(q{SELECT snowflake_convert('large', 'id')}), qr/55000.*would change their shard/s, 'and so is their bound, even for a conversion');

done_testing();
