# What a client's prepared statements meet after a conversion, as docs/converting.md says it. Each
# runs twice: with an old key, and with a new ID.
# Suite: frameworks
# Needs: default-jdk-headless libpostgresql-jdbc-java
# Npm: test/frameworks/node
use strict;
use warnings;
use IPC::Run;
use Online qw(online);
use Server;
use Test::More;

my $server = Server->create('main', conf => [ q{listen_addresses = '127.0.0.1'}, 'client_min_messages = error' ]);
my $url = 'postgresql://127.0.0.1:' . $server->port . '/postgres?user=postgres';
my $folder = "$ENV{SOURCE_DIR}/test/frameworks";
my %clients = (
	JDBC => [ [ qw(java -cp /usr/share/java/postgresql.jar), "$folder/Prepared.java", "jdbc:$url" ], <<'TEXT' ],
takes the key: ok ok
returns the key: ok ok
returns it in a transaction: 0A000 ok
the same with autosave: ok ok
TEXT
	'node-postgres' => [ [ 'node', "$folder/node/prepared.js", $url ], <<'TEXT' ]);
has no name: ok ok
takes the key: ok 22003
takes it as bigint: ok ok
returns the key: 0A000 0A000
returns it as bigint: ok ok
TEXT
my %ways = ('in place' => q{SELECT snowflake_convert_all('{orders.id}')}, online => online(q{'{orders.id}'}) . ' \gexec');

for my $client (sort keys %clients)
{
	for my $way (sort keys %ways)
	{
		$server->sql('DROP TABLE IF EXISTS orders; CREATE TABLE orders (id serial PRIMARY KEY, n integer); INSERT INTO orders DEFAULT VALUES');
		my ($input, $output) = (q{}, q{});
		my $run = IPC::Run::start($clients{$client}[0], \$input, \$output, IPC::Run::timeout(180));
		$run->pump until $output =~ s/^prepared\n//;
		$server->sql($ways{$way});
		$input = "\n";
		$run->finish;
		is($output, $clients{$client}[1], "$client, $way");
	}
}

done_testing();
