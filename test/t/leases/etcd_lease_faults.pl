# lease_faults.pl, with the registry in etcd.
# Suite: counterparts
# Needs: etcd-server etcd-client libcurl4-openssl-dev nlohmann-json3-dev
use strict;
use warnings;
use Leases qw(run_on_etcd);

run_on_etcd('lease_faults.pl');
