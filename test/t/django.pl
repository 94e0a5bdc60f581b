# Django, with psycopg.
# Suite: frameworks
# Conda: django psycopg
use strict;
use warnings;
use Team qw(create_team_server run_steps);
use Test::More;

plan skip_all => 'it takes micromamba and conda-forge' if !$ENV{CONDA_TOOLS};
run_steps(create_team_server(public => 'instagram'), 9, 'django_site', "$ENV{CONDA_TOOLS}/bin/python", 'steps.py');

done_testing();
