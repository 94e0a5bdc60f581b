# The manual's job for pg_cron.
# Needs: postgresql-MAJOR-cron
use strict;
use warnings;
use Manual qw(example);
use Server;
use Test::More;

my $server = Server->create('main');
plan skip_all => 'pg_cron is not installed for this server'
  unless $server->sql(q{SELECT 1 FROM pg_available_extensions WHERE name = 'pg_cron'});

$server->configure('shared_preload_libraries = pg_cron', 'cron.use_background_workers = on');
$server->restart;
my $job = example('docs/queries.md', 'cron');
$server->sql(
	qq{CREATE EXTENSION pg_cron; CREATE ROLE app LOGIN;
	   GRANT USAGE ON SCHEMA cron TO app; GRANT CREATE ON SCHEMA public TO app; SET ROLE app;
	   CREATE TABLE events (id bigint PRIMARY KEY DEFAULT snowflake_nextval()) PARTITION BY RANGE (id);
	   CREATE TABLE expired PARTITION OF events
	       FOR VALUES FROM (snowflake_first_id('2025-01-03')) TO (snowflake_first_id('2025-01-04'));
	   $job});

# So that the test need not wait for the hour.
$server->sql(q{UPDATE cron.job SET schedule = '@reboot'});
$server->restart;
$server->wait_for(q{SELECT count(*) > 0 FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')});
is($server->sql('SELECT DISTINCT status, username FROM cron.job_run_details'), 'succeeded|app', 'the job runs');
is($server->sql(q{SELECT count(*), to_regclass('expired') FROM pg_inherits WHERE inhparent = 'events'::regclass}),
	'5|', 'it adds and drops partitions');
is($server->complaint('INSERT INTO events DEFAULT VALUES'), q{}, 'a new row has its partition');

done_testing();
