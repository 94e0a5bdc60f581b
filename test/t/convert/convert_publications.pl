# A published table converts, and its subscriber follows if one does as the warning says.
use strict;
use warnings;
use Server;
use Test::More;

my $publisher = Server->create('publisher');
my $subscriber = Server->create('subscriber');
my $has_filters = $publisher->pg_version >= 15;

for my $table (qw(in_place online))
{
	my $create = "CREATE TABLE $table (id serial PRIMARY KEY, note text)";
	my $filter = $has_filters ? 'WHERE (id <> 2)' : q{};
	$_->sql($create) for $publisher, $subscriber;
	$publisher->sql("ALTER TABLE $table REPLICA IDENTITY FULL;
		INSERT INTO $table (id, note) VALUES (1, 'old'), (3, 'to change'), (4, 'to delete');
		CREATE PUBLICATION $table FOR TABLE $table $filter");
	$subscriber->sql("CREATE SUBSCRIPTION $table CONNECTION '" . $publisher->connstr . " dbname=postgres' PUBLICATION $table");
	$subscriber->wait_for(q{SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel});

	my $is_online = $table eq 'online' ? 'true' : 'false';
	my $remedy = $publisher->sql(
		"SELECT remedy FROM snowflake_survey('{$table.id}', online => $is_online) WHERE object = 'publication $table'");
	like($remedy, qr/^Widen the columns on every subscriber/, "$table: the survey warns of subscribers");
	$subscriber->sql("ALTER TABLE $table ALTER id TYPE bigint");

	$publisher->sql($table eq 'online'
		? "SELECT statement FROM snowflake_convert_online('{$table.id}') \\gexec"
		: "SELECT snowflake_convert('$table', 'id')");
	$publisher->sql("INSERT INTO $table (id, note) VALUES (2, 'filtered'), (DEFAULT, 'new');
		UPDATE $table SET note = 'changed' WHERE id = 3; DELETE FROM $table WHERE id = 4");
	$publisher->wait_for_catchup($table);
	is( $subscriber->sql("SELECT id, note FROM $table ORDER BY id"),
		$publisher->sql("SELECT id, note FROM $table $filter ORDER BY id"),
		"$table: the subscriber has every change that passes the filter");
}

done_testing();
