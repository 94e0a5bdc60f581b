# Rails' Active Record.
# Suite: frameworks
# Needs: ruby ruby-activerecord ruby-pg
use strict;
use warnings;
use Team qw(create_team_server run_steps);
use Test::More;

my $server = create_team_server(public => 'instagram');
$server->sql('COMMENT ON EXTENSION snowflake IS NULL', $_) for qw(app without_layout);
$server->sql(q{SELECT snowflake_set_pool('1000-1099'); GRANT EXECUTE ON PROCEDURE snowflake_reserve TO team}, 'app');
run_steps($server, 14, q{.}, qw(ruby rails.rb));

done_testing();
