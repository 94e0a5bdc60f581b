# The horizon and the layout through dumps and copies.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main', clock => '+0');
my $folder = $server->basedir;
my $behind = 0;

sub run_tool
{
	my ($tool, @arguments) = @_;
	return $server->command_ok([ $tool, @arguments ], "$tool @arguments" =~ s/\Q$folder\E//r);
}

sub restart_behind
{
	$server->stop;
	$server->set_clock(sprintf '%+d', $behind -= 30);
	return $server->start;
}

$server->sql(
	q{CREATE ROLE reader LOGIN; CREATE ROLE owner LOGIN; CREATE ROLE heir LOGIN;
	  CREATE DATABASE source OWNER owner});
$server->sql(
	q{CREATE EXTENSION snowflake; SELECT snowflake_set_layout('twitter');
	  SET ROLE owner;
	  CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n int);
	  CREATE TABLE converted (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int);
	  CREATE VIEW shown AS TABLE converted;
	  INSERT INTO converted (n) VALUES (1);
	  SELECT snowflake_convert('converted', 'id');
	  INSERT INTO photos (n) SELECT generate_series(1, 1000);
	  GRANT SELECT ON photos, converted TO reader}, 'source');
my $id = $server->sql('BEGIN; SELECT snowflake_nextval(); ROLLBACK', 'source');

$server->sql("CREATE DATABASE $_") for qw(plain custom parallel);
run_tool(qw(pg_dump -U reader source -f), "$folder/plain");
run_tool(qw(pg_dump -U reader source -Fc -f), "$folder/custom");
run_tool(qw(pg_dump -U reader source -Fd -j2 -f), "$folder/parallel");
run_tool(qw(psql -X -v ON_ERROR_STOP=1 plain -f), "$folder/plain");
run_tool(qw(pg_restore -e -d custom), "$folder/custom");
run_tool(qw(pg_restore -e -j2 -d parallel), "$folder/parallel");
$server->sql('CREATE DATABASE cloned TEMPLATE source OWNER heir');

# An owner who is no superuser restores, once a superuser has created the extension.
for my $section ('schema', 'whole')
{
	$server->sql("CREATE DATABASE by_owner_$section OWNER owner");
	$server->sql('CREATE EXTENSION snowflake', "by_owner_$section");
	run_tool(qw(pg_restore -e -U owner --no-comments -d), "by_owner_$section",
		$section eq 'schema' ? '--schema-only' : (), "$folder/custom");
}
is($server->sql(q{SELECT snowflake_current_layout() = 'twitter'}, 'by_owner_schema'),
	't', 'a schema-only dump has the layout');

for my $database (qw(plain custom parallel cloned by_owner_whole))
{
	restart_behind();
	like($server->complaint(q{SELECT snowflake_set_layout('default')}, $database),
		qr/55000/, "$database keeps its layout");
	$server->issues_above($id, "$database keeps its horizon", $database);
}
is($server->sql('INSERT INTO converted (n) VALUES (2); SELECT count(*), max(id) > ' . $id . ' FROM shown', 'plain'),
	'2|t', 'a converted identity column restores');

# A data-only restore sets the dumped sequence, downwards or upwards.
$server->set_clock(sprintf '%+d', $behind = 100);
my $newer = $server->next_id('plain');
$server->sql('TRUNCATE photos, converted', 'plain');
run_tool(qw(pg_restore -e --data-only -d plain), "$folder/custom");
restart_behind();
$server->issues_above($newer, 'an old dump does not lower a live horizon', 'plain');

run_tool(qw(pg_dump plain --data-only --exclude-table-data=converted --exclude-table-data=photos -f),
	"$folder/newer");
restart_behind();
$server->next_id('custom');
run_tool(qw(psql -X -v ON_ERROR_STOP=1 custom -f), "$folder/newer");
$server->issues_above($newer, 'a newer dump raises it', 'custom');

$server->sql(q{SET ROLE owner; SELECT setval('snowflake_dumped_horizon', 2500000000000)}, 'source');
like($server->complaint('SELECT snowflake_nextval()', 'source'), qr/55S01: .* behind the restored horizon/,
	'a dump from years ahead does not take the shard there');

done_testing();
