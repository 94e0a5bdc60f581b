# The manual's statements that stand within a sentence, or that need more than their page sets up.
use strict;
use warnings;
use IPC::Run;
use Manual qw(example);
use Portable;
use Test::More;

my $server = Portable->create('main');
$server->sql('CREATE DATABASE readme OWNER app');
{
	local $ENV{DATABASE_URL} = $server->connstr('readme') . ' user=app';
	my $commands = example('README.md', 'portable');
	ok(IPC::Run::run([ qw(sh -ec), $commands ], '>&', \my $output, init => sub { chdir $ENV{SOURCE_DIR} }),
		'an ordinary role installs the portable edition as the README says');
	is($server->sql('INSERT INTO photos DEFAULT VALUES RETURNING snowflake_shard(id)', 'readme'), 5, 'and gets an ID')
	  or diag $output;
}

$server->sql('ALTER ROLE ALL SET snowflake.shard_id = 9; ALTER ROLE ALL RESET snowflake.shard_id');
isnt($server->sql('SHOW snowflake.shard_id'), 9, q{the tutorial undoes the README's setting});

sub reserve
{
	my ($database, @arguments) = @_;
	my $call = example('docs/pool-protocol.md', 'reserve') =~ s/\$(\d)/$arguments[$1 - 1] \/\/ 'NULL'/ger;
	return split /[|]/, $server->sql($call, $database);
}

# Two databases of the portable edition know as little of each other as two servers.
$server->sql(q{SELECT snowflake_set_pool('4500-5999', '1 minute')});
my ($shard, undef, $end) = reserve('postgres');
my @renewed = reserve('postgres', $shard, $end);
is("@renewed[0, 1]", "4500 $end", 'the protocol\'s statement renews a span');
my ($on_old, $on_new) = map { example('docs/pool.md', $_) } qw(empty-pool take-over-pool);
$server->sql("$on_old\\connect readme\n$on_new");
is($server->sql('SELECT count(*) FROM snowflake_pool'), 0, 'a pool that moves is emptied');
cmp_ok((reserve('readme'))[1], '>=', $renewed[2], 'and its new server starts after the last span');

$server->sql(q{SELECT snowflake_set_pool('4500-5999', '10 min')});
$end = (reserve('postgres'))[2];
like($server->sql("$on_old SELECT :'last_end' >= to_timestamp($end / 1000.0)"), qr/^t\z/m, 'also after one of a longer period');

$server->sql(
	q{LOAD 'snowflake'; ALTER SYSTEM SET snowflake.shard_id = 7;
	  CREATE DATABASE with_snowflake IS_TEMPLATE true;
	  \connect with_snowflake
	  CREATE EXTENSION snowflake});
$server->reconfigure;
$server->sql('CREATE DATABASE app_test TEMPLATE with_snowflake; CREATE DATABASE shop_shadow TEMPLATE with_snowflake');
is($server->sql('SELECT snowflake_shard(snowflake_id())', $_), 7, "$_ makes IDs on the shard that ALTER SYSTEM set")
  for qw(app_test shop_shadow);

$server->sql(q{SELECT snowflake_set_pool('4096-8191')}, 'app_test');
is((reserve('app_test'))[0], 4096, 'the README\'s pool lends its shards');

is( $server->sql(
		q{CREATE TABLE coupons (id serial PRIMARY KEY);
		  SELECT FROM snowflake_convert('coupons', 'id');
		  SELECT data_type, column_default FROM information_schema.columns WHERE table_name = 'coupons'}, 'shop_shadow'),
	'bigint|snowflake_nextval()', 'one key is converted');

# No package has pgEdge's extension. Ours stands in for it, with defaults that make IDs of its layout.
$server->sql('CREATE DATABASE pgedge TEMPLATE with_snowflake');
$server->append_conf('postgresql.auto.conf', 'snowflake.node = 7');
$server->reconfigure;
like($server->complaint(q{LOAD 'snowflake'}), qr/WARNING.*snowflake[.]node/, 'its setting must not be left')
  if $server->pg_version >= 15;
$server->sql('ALTER SYSTEM RESET snowflake.node');
$server->restart;
$server->sql(
	q{CREATE TABLE busy (id bigint PRIMARY KEY DEFAULT snowflake_compose(now(), 7, 0, 'pgedge'));
	  CREATE TABLE quiet (id bigint PRIMARY KEY DEFAULT snowflake_compose('2024-03-01 12:00Z', 7, 0, 'pgedge'));
	  INSERT INTO busy DEFAULT VALUES; INSERT INTO quiet DEFAULT VALUES;
	  DROP EXTENSION snowflake CASCADE;
	  CREATE EXTENSION snowflake; SELECT snowflake_set_layout('pgedge')}, 'pgedge');
my $convert = q{SELECT FROM snowflake_convert_all('{busy.id, quiet.id}')};
my @remedies = $server->complaint($convert, 'pgedge') =~ /"(ALTER TABLE .*? SET DEFAULT .*?)"/g;
like("@remedies", qr/\AALTER TABLE public[.]quiet [^.]*\z/, 'the table with no recent row is asked about');
is($server->complaint("@remedies; $convert; INSERT INTO busy DEFAULT VALUES; INSERT INTO quiet DEFAULT VALUES", 'pgedge'),
	q{}, 'then both are converted, and take rows');
is( $server->sql(
		q{SELECT count(snowflake_timestamp(id)), min(snowflake_timestamp(id)) = '2024-03-01 12:00Z',
		         array_agg(DISTINCT snowflake_shard(id))
		  FROM (TABLE busy UNION ALL TABLE quiet) ids}, 'pgedge'),
	'4|t|{7}', 'pgEdge\'s IDs keep their times');

done_testing();
