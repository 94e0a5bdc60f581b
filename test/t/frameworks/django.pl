# Django, with psycopg.
# Suite: frameworks
# Conda: django psycopg
use strict;
use warnings;
use Team qw(create_team_server run_steps);
use Test::More;

plan skip_all => 'it takes micromamba and conda-forge' if !$ENV{CONDA_TOOLS};
my $server = create_team_server(public => 'instagram');
$server->sql(q{SELECT snowflake_set_pool('1000-1099'); GRANT EXECUTE ON PROCEDURE snowflake_reserve TO team}, 'app');
local @ENV{qw(PYTHONPATH DATABASE_URL)} = ("$ENV{SOURCE_DIR}/clients/python", 'postgresql:///app');
run_steps($server, 11, 'django_site', "$ENV{CONDA_TOOLS}/bin/python", 'steps.py');

done_testing();
