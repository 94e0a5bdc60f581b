# A subscription FOR ALL SEQUENCES, from PostgreSQL 19, leaves the horizon and the layout alone.
use strict;
use warnings;
use feature 'state';
use Server;
use Test::More;

plan skip_all => 'sequences are replicated from version 19' if Server->new('any')->pg_version->major < 19;

my $publisher = Server->create('publisher');
my $subscriber = Server->create('subscriber', conf => ['snowflake.shard_id = 6']);
$publisher->sql(
	q{SELECT snowflake_set_layout('twitter'); SELECT snowflake_nextval();
	  CREATE PUBLICATION everything FOR ALL TABLES, ALL SEQUENCES});
my $id = $subscriber->sql(
	q{SELECT FROM snowflake_advance(snowflake_first_id(now() + '50 min')); SELECT snowflake_nextval()});
my $stored = q{SELECT string_agg(last_value::text, ' ' ORDER BY schemaname, sequencename) FROM pg_sequences
               WHERE sequencename NOT LIKE 'invoices%'};

# The subscriber has not loaded the library since its start, and makes no ID before the next.
sub synchronize
{
	my ($statement) = @_;
	state $round = 0;
	# Some statements set only a sequence that is new to the subscription, and some only the others.
	$round++ if $statement !~ /REFRESH SEQUENCES/;
	my $sequence = "invoices_$round";
	$_->sql("SET client_min_messages = error; CREATE SEQUENCE IF NOT EXISTS $sequence") for $publisher, $subscriber;
	my $invoice = $publisher->sql("SELECT nextval('$sequence')");
	$subscriber->restart;
	$subscriber->sql($statement);
	$subscriber->wait_for(
		"SELECT pg_sequence_last_value('$sequence') = $invoice AND bool_and(srsubstate = 'r') FROM pg_subscription_rel");
	return $subscriber->restart;
}

for my $statement (
	q{CREATE SUBSCRIPTION everything CONNECTION '} . $publisher->connstr . q{ dbname=postgres' PUBLICATION everything},
	'ALTER SUBSCRIPTION everything REFRESH SEQUENCES',
	'SET session_replication_role = replica; ALTER SUBSCRIPTION everything REFRESH PUBLICATION')
{
	my $before = $subscriber->sql($stored);
	synchronize($statement);
	is($subscriber->sql($stored), $before, 'only the user\'s sequence is set by ' . $statement =~ s/ CONNECTION.*//r);
	$subscriber->issues_above($id, 'and IDs go on, in their layout');
	$id = $subscriber->next_id;
}
is($subscriber->checked('subscription'), q{}, 'the check has nothing to say');

$publisher->sql(q{SELECT snowflake_reset_horizon(); SELECT snowflake_set_layout('default'); SELECT snowflake_nextval()});
synchronize('SET event_triggers = off; ALTER SUBSCRIPTION everything REFRESH PUBLICATION');
cmp_ok($subscriber->next_id, '<', $id, 'with event triggers off, IDs go back');
like($subscriber->checked('subscription'), qr/^error: A subscription sets/, 'and the check says so');
$subscriber->sql('ALTER SUBSCRIPTION everything ENABLE');
is($subscriber->checked('subscription'), q{}, 'until its advice is taken');

done_testing();
