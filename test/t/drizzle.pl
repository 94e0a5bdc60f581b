# node-postgres with Drizzle.
# Suite: frameworks
# Npm: test/frameworks/node
use strict;
use warnings;
use Team qw(create_team_server run_steps);
use Test::More;

my $server = create_team_server(snowflake => 'instagram');
$server->sql('CREATE DATABASE extension_in_public TEMPLATE postgres IS_TEMPLATE true');
run_steps($server, 11, 'node', qw(node steps.js));

done_testing();
