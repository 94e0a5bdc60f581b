# etcd_cluster.pl, with the newest etcd of conda-forge.
# Suite: counterparts
# Conda: etcd
# Needs: libcurl4-openssl-dev nlohmann-json3-dev
use strict;
use warnings;
use Leases qw(run_on_etcd);
use Test::More;

my $prefix = $ENV{CONDA_TOOLS} or plan skip_all => 'it takes micromamba and conda-forge';
local $ENV{PATH} = "$prefix/bin:$ENV{PATH}";
note((PostgreSQL::Test::Utils::run_command([qw(etcd --version)]))[0]);
run_on_etcd('etcd_cluster.pl');
