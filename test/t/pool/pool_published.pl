# Two regions that replicate all their tables to each other each keep their own pool.
use strict;
use warnings;
use List::Util qw(uniq);
use Pool qw(create_server call reserve_many none_overlap is_portable);
use Test::More;

my ($east, $west) = map { create_server($_) } qw(east west);
$west->sql(is_portable() ? 'SELECT snowflake_set_shard(6)' : 'ALTER DATABASE postgres SET snowflake.shard_id = 6');

# Before version 16 a row comes back to where it was written, so the trigger drops it there.
$_->sql(q{CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id());
	CREATE FUNCTION once() RETURNS trigger LANGUAGE plpgsql
	    AS 'BEGIN RETURN CASE WHEN NOT EXISTS (SELECT FROM public.photos WHERE id = NEW.id) THEN NEW END; END';
	CREATE TRIGGER once BEFORE INSERT ON photos FOR EACH ROW EXECUTE FUNCTION once();
	ALTER TABLE photos ENABLE REPLICA TRIGGER once;}
	  . 'CREATE PUBLICATION everything FOR ALL TABLES' . ($_->pg_version->major < 19 ? q{} : ', ALL SEQUENCES'))
  for $east, $west;
my @ways = ([ $east, $west ], [ $west, $east ]);
$_->[1]->sql("CREATE SUBSCRIPTION inbound CONNECTION '" . $_->[0]->connstr . q{ dbname=postgres' PUBLICATION everything
	WITH (copy_data = false)}) for @ways;

sub rows_arrive
{
	my ($name) = @_;
	for my $way (@ways)
	{
		my $id = $way->[0]->sql('INSERT INTO photos DEFAULT VALUES RETURNING id');
		$way->[1]->wait_for("SELECT count(*) = 1 FROM photos WHERE id = $id");
	}
	return is($west->sql('SELECT sum(id) FROM photos'), $east->sql('SELECT sum(id) FROM photos'), "rows go both ways $name");
}

sub shards_granted
{
	my ($server, $count) = @_;
	return join q{ }, uniq map { $_->{shard} } reserve_many($server, call() x $count);
}

is($east->complaint(q{SELECT snowflake_set_pool('100-101', '20 min')}), q{}, 'the first pool draws no warning');
is(shards_granted($east, 1), 100, 'and grants');
rows_arrive('after one region has set a pool');
is($west->complaint('ALTER SUBSCRIPTION inbound REFRESH PUBLICATION'), q{}, 'the other can refresh its subscription');
is($east->sql('SELECT string_agg(tablename, $$ $$) FROM pg_publication_tables'), 'photos', 'as no table of the pool is published');
like($west->complaint(call()), qr/55000.*no pool/, 'and it has no pool');

$west->sql(q{SELECT snowflake_set_pool('200-201', '20 min')});
$east->sql(q{SELECT snowflake_set_pool('100-103', '20 min')});
$_->sql('ALTER SUBSCRIPTION inbound REFRESH PUBLICATION') for $east, $west;
rows_arrive('after it has set one too, and the first has widened its own');
is(shards_granted($east, 3), '101 102 103', 'the first grants the new shards');
is(shards_granted($west, 2), '200 201', 'the other grants its own');
like($west->complaint(call()), qr/55S03.*Shards 200-201 are all reserved/s, 'and no more');
none_overlap('two regions');

done_testing();
