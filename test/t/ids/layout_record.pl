# A layout's record that is lost or not trusted never gives way to the default, and one that an
# ordinary role plants changes nothing.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->create('main');
my $dump = $server->basedir . '/dump';
my $lost = qr/55000: .* record is lost/;
$server->sql('CREATE ROLE owner LOGIN; CREATE ROLE heir; CREATE ROLE stranger');

sub create_database
{
	my ($name, $sql) = @_;
	$server->sql("CREATE DATABASE $name OWNER owner");
	return $server->sql("CREATE EXTENSION snowflake; GRANT CREATE ON SCHEMA public TO PUBLIC; $sql", $name);
}

sub is_refused_until_set
{
	my ($database, $name) = @_;
	return subtest $name => sub {
		like($server->complaint("SELECT snowflake_$_", $database), $lost, "$_ is refused")
		  for 'nextval()', 'timestamp(1)', 'first_id(now())', 'current_layout()';
		is($server->sql(q{SELECT name FROM snowflake_check() WHERE status <> 'ok'}, $database),
			'layout', 'the check says why');
		is( $server->sql(
				q{SELECT FROM snowflake_set_layout('instagram');
				  SELECT snowflake_shard(snowflake_nextval(), 'instagram'), snowflake_current_layout() = 'instagram'},
				$database),
			'5|t', 'setting it again mends it');
	};
}

my $instagram = q{SELECT snowflake_set_layout('instagram');};
create_database(unused => "$instagram DROP FUNCTION snowflake_recorded_layout");
is_refused_until_set(unused => 'dropped before the first ID');
create_database(source => "$instagram SELECT snowflake_nextval(); ALTER FUNCTION snowflake_recorded_layout OWNER TO heir");
like($server->complaint(q{SELECT snowflake_set_layout('default')}, 'source'), qr/55000: cannot change/,
	'a lost layout cannot be replaced by another');
is_refused_until_set(source => 'given away');

$server->command_ok([ qw(pg_dump -Fc source -f), $dump ], 'a dump is taken');
my %restores = (whole => [], schema_only => ['--schema-only']);
for my $name (sort keys %restores)
{
	create_database($name, q{});
	$server->command_ok([ qw(pg_restore -e -U owner --no-owner --no-comments --no-acl -d), $name, @{ $restores{$name} }, $dump ],
		"the owner restores it: $name");
	$server->sql("ALTER DATABASE $name OWNER TO heir");
	is_refused_until_set($name, "$name: the database changes hands");
}

# As a 1.0 dump leaves it: a horizon, and no fingerprint.
my $plant = q{SET ROLE stranger;
	CREATE FUNCTION snowflake_recorded_layout() RETURNS text LANGUAGE sql AS $$SELECT 'instagram'$$;
	ALTER FUNCTION snowflake_recorded_layout DEPENDS ON EXTENSION snowflake; RESET ROLE;};
create_database(restored => "$plant SELECT setval('snowflake_dumped_horizon', 1700000000000)");
is_refused_until_set(restored => 'restored with an owner that is not trusted');

my $by_default = q{SELECT snowflake_current_layout() = 'default', snowflake_shard(snowflake_nextval(), 'default')};
create_database(planted => $plant);
is($server->sql($by_default, 'planted'), 't|5', 'a planted record neither changes the layout nor stops IDs');
$server->sql('ALTER DATABASE planted OWNER TO heir');
is($server->sql($by_default, 'planted'), 't|5', 'nor when the database changes hands');
$server->sql('CREATE DATABASE planted_copy');
$server->command_ok([ 'sh', '-c', 'pg_dump planted | psql -Xq -v ON_ERROR_STOP=1 planted_copy' ], 'it is copied');
is($server->sql($by_default, 'planted_copy'), 't|5', 'nor in the copy');
like($server->sql(q{SELECT status || detail FROM snowflake_check() WHERE name = 'layout'}, 'planted'),
	qr/^warning.* is ignored/, 'the check points it out');

done_testing();
