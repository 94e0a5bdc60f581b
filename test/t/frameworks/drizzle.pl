# node-postgres with Drizzle.
# Suite: frameworks
# Npm: test/frameworks/node
# Npm: test/clients
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(system_or_bail);
use Team qw(create_team_server run_steps);
use Test::More;

my $server = create_team_server(snowflake => 'instagram');
$server->sql('CREATE DATABASE extension_in_public TEMPLATE postgres IS_TEMPLATE true');
$server->sql(q{SELECT snowflake.snowflake_set_pool('1000-1099'); GRANT EXECUTE ON PROCEDURE snowflake.snowflake_reserve TO team}, 'app');

# Above the folder that the steps run in, where Node looks too.
my ($modules, $client) = ($server->basedir . '/node_modules', "$ENV{SOURCE_DIR}/clients/node");
my $tools = "$ENV{SOURCE_DIR}/test/clients/node_modules";
system_or_bail("$tools/.bin/tsc", '--noCheck', '-p', $client, '--outDir', "$modules/pg-snowflake/dist");
system_or_bail('cp', "$client/package.json", "$modules/pg-snowflake");
system_or_bail(qw(ln -s), "$tools/pg", $modules);
run_steps($server, 12, 'node', qw(node steps.js));

done_testing();
