# snowflake_identify gains a column in the update from 1.1, under the views and grants that it has.
# Releases: 1.1
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create_released('main', '1.1');
$server->sql(
	q{CREATE TABLE notes AS SELECT '856165981072306191' AS pasted, 'mine' AS excerpt;
	  CREATE VIEW readings AS SELECT * FROM notes, snowflake_identify(pasted) WHERE format = 'twitter';
	  CREATE VIEW whole AS SELECT to_jsonb(i) ->> 'shard' FROM snowflake_identify('856165981072306191') i
	      WHERE format = 'twitter';
	  CREATE VIEW listed AS SELECT (snowflake_identify('507f1f77bcf86cd799439011')).*;
	  CREATE FUNCTION formats(pasted text) RETURNS TABLE (a text, b timestamptz, c integer, d integer)
	      BEGIN ATOMIC SELECT * FROM snowflake_identify(pasted); END;
	  CREATE ROLE support; REVOKE ALL ON FUNCTION snowflake_identify FROM PUBLIC;
	  GRANT EXECUTE ON FUNCTION snowflake_identify TO support});
my $stored = q{TABLE readings; TABLE whole; TABLE listed; SELECT * FROM formats('507f1f77bcf86cd799439011');
	SELECT has_function_privilege(name, 'snowflake_identify(text)', 'EXECUTE') FROM unnest('{support,public}'::name[]) name};
my $before = $server->sql($stored);
like($before, qr/\|twitter\|.*\n363\nobjectid.*\nobjectid.*\nt\nf\z/, '1.1 reads them');

$server->install_present_version;
$server->restart;
$server->sql('ALTER EXTENSION snowflake UPDATE');
is($server->sql($stored), $before, 'views, functions and grants are as they were');
is($server->sql(q{SELECT DISTINCT excerpt FROM snowflake_identify('<@856165981072306191>')}),
	'856165981072306191', 'a new query has the new column');

my $dump = $server->basedir . '/dump.sql';
$server->sql('CREATE DATABASE restored');
$server->command_ok([ qw(pg_dump -f), $dump, 'postgres' ], 'a dump is taken');
$server->command_ok([ qw(psql -X -v ON_ERROR_STOP=1 -f), $dump, 'restored' ], 'and restores');
is($server->sql($stored, 'restored'), $before, 'to the same');

done_testing();
