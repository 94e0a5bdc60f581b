# JDBC.
# Suite: frameworks
# Needs: default-jdk-headless libpostgresql-jdbc-java
use strict;
use warnings;
use Team qw(create_team_server run_steps);
use Test::More;

my $server = create_team_server(public => 'instagram');
$server->configure(q{listen_addresses = '127.0.0.1'});
$server->restart;
run_steps($server, 4, q{.}, qw(java -cp /usr/share/java/postgresql.jar Jdbc.java));

done_testing();
