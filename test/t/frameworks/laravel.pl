# Laravel's schema builder and Eloquent.
# Suite: frameworks
# Needs: php-cli php-pgsql php-illuminate-database
use strict;
use warnings;
use Team qw(create_team_server run_steps);
use Test::More;

my $server = create_team_server(snowflake => 'instagram');
$server->sql('CREATE DATABASE extension_in_public TEMPLATE postgres IS_TEMPLATE true');
run_steps($server, 4, q{.}, qw(php laravel.php));

done_testing();
