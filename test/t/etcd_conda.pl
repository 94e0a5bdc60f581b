# etcd_cluster.pl, with the newest etcd of conda-forge.
# Suite: counterparts
# Needs: libcurl4-openssl-dev nlohmann-json3-dev
use strict;
use warnings;
use IPC::Run;
use Leases qw(run_on_etcd);
use Test::More;

my $prefix = PostgreSQL::Test::Utils::tempdir() . '/etcd';
my @install = (qw(micromamba create -y --override-channels -c conda-forge etcd -p), $prefix);
plan skip_all => 'etcd cannot be installed: that takes micromamba and conda-forge'
  if !eval { IPC::Run::run(\@install, '<', \undef, '>&', \my $output) };

local $ENV{PATH} = "$prefix/bin:$ENV{PATH}";
note((PostgreSQL::Test::Utils::run_command([qw(etcd --version)]))[0]);
run_on_etcd('etcd_cluster.pl');
