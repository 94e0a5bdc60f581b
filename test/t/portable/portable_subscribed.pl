# A subscription FOR ALL SEQUENCES, from PostgreSQL 19, does not set the portable edition's word.
use strict;
use warnings;
use Portable;
use Test::More;

plan skip_all => 'sequences are replicated from version 19' if Server->new('any')->pg_version->major < 19;

my $publisher = Portable->create('publisher');
my $subscriber = Portable->create('subscriber');
$publisher->sql(
	q{SELECT snowflake_id(); CREATE SEQUENCE invoices; SELECT setval('invoices', 42);
	  CREATE PUBLICATION everything FOR ALL SEQUENCES});

# The one has run the file, and the other has the publisher's schema.
my $dump = $publisher->basedir . '/schema.sql';
$publisher->command_ok([ qw(pg_dump -s --no-publications -f), $dump, 'postgres' ], 'the schema is dumped');
$subscriber->sql('CREATE SEQUENCE invoices; CREATE DATABASE copy OWNER app');
$subscriber->command_ok([ qw(psql -X -v ON_ERROR_STOP=1 -f), $dump, 'copy' ], 'and restored');

for my $database (qw(postgres copy))
{
	my $id = $subscriber->sql(
		q{SELECT FROM snowflake_set_shard(6);
		  SELECT FROM snowflake_advance(snowflake_first_id(now() + '50 min'));
		  SELECT snowflake_id()}, $database);
	$subscriber->sql(
		"CREATE SUBSCRIPTION to_$database CONNECTION '" . $publisher->connstr . q{ dbname=postgres' PUBLICATION everything},
		$database);
	$subscriber->wait_for(
		q{SELECT bool_or(srsubstate = 'r') AND pg_sequence_last_value('invoices') = 42 FROM pg_subscription_rel}, $database);
	$subscriber->issues_above($id, "in $database, the user's sequence arrives and IDs go on", $database);
}

$subscriber->sql('CREATE DATABASE unset OWNER app');
$subscriber->command_ok([ qw(psql -X -v ON_ERROR_STOP=1 -f), $dump, 'unset' ], 'a copy that keeps the shard');
$subscriber->sql("CREATE SUBSCRIPTION to_unset CONNECTION '" . $publisher->connstr . q{ dbname=postgres' PUBLICATION everything}, 'unset');
my $edition = q{SELECT status, detail FROM snowflake_check() WHERE name = 'edition'};
like($subscriber->sql($edition, 'unset'), qr/^warning.a subscription can set/, 'is warned of by the check');
$subscriber->as(app => Portable::script(), 'unset');
like($subscriber->sql($edition, 'unset'), qr/^ok/, 'until the file has run again');

done_testing();
