# TypeORM, Kysely, and Prisma's schema engine and client.
# Suite: frameworks
# Npm: test/frameworks/schema_tools
use strict;
use warnings;
use Team qw(create_team_server run_steps);
use Test::More;

my $server = create_team_server(snowflake => 'instagram');
$server->sql('CREATE DATABASE extension_in_public TEMPLATE postgres IS_TEMPLATE true');
# Prisma's reset drops that schema, which takes its owner.
$server->sql('ALTER SCHEMA public OWNER TO team', $_) for qw(with_snowflake extension_in_public template1);
run_steps($server, 18, 'schema_tools', qw(node --experimental-wasm-modules steps.js));

done_testing();
