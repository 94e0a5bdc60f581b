# Rails' Active Record.
# Suite: frameworks
# Needs: ruby ruby-activerecord ruby-pg
use strict;
use warnings;
use Team qw(create_team_server run_steps);
use Test::More;

run_steps(create_team_server(public => 'instagram'), 11, q{.}, qw(ruby rails.rb));

done_testing();
