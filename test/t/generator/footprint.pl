# A database that is no registry has no table of ours.
use strict;
use warnings;
use Server;
use Test::More;

my $publisher = Server->create('publisher');
my $subscriber = Server->create('subscriber');
my $tables = q{SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')};

$publisher->sql(
	q{SELECT snowflake_set_layout('twitter');
	  CREATE TABLE photos (id serial PRIMARY KEY); SELECT snowflake_convert('photos', 'id');
	  INSERT INTO photos DEFAULT VALUES; SELECT snowflake_check(); TABLE snowflake_leases});
is($publisher->sql($tables), 'photos', 'the only table is the user\'s');

$publisher->sql('CREATE PUBLICATION everything FOR ALL TABLES');
$subscriber->sql(
	q{DROP EXTENSION snowflake; CREATE TABLE photos (id bigint PRIMARY KEY);
	  CREATE SUBSCRIPTION everything CONNECTION '} . $publisher->connstr . q{ dbname=postgres' PUBLICATION everything});
my $id = $publisher->sql('INSERT INTO photos DEFAULT VALUES RETURNING id');
$subscriber->wait_for('SELECT count(*) = 2 FROM photos');
is($subscriber->sql('SELECT max(id) FROM photos'), $id, 'a subscriber to all tables needs no extension');

$publisher->sql(q{SELECT format('DROP TABLE %I CASCADE', tablename) FROM pg_tables WHERE schemaname = 'public' \gexec});
$publisher->issues_above($id, 'every table can be dropped');

done_testing();
