# The portable edition in a migration of Rails' Active Record.
# Suite: frameworks
# Needs: ruby ruby-activerecord ruby-pg
use strict;
use warnings;
use Portable;
use Team qw(run_steps);
use Test::More;

my $server = Portable->create('main');
$server->sql('CREATE ROLE team LOGIN CREATEDB; CREATE DATABASE app OWNER team');
run_steps($server, 4, q{.}, qw(ruby rails_portable.rb), Portable::path());

done_testing();
