# Ends a test at the failure that scripts/mutants is waiting for. The rest of the file would prove no more.
package StopAtEvidence;

use strict;
use warnings;
use Test2::API qw(test2_add_callback_post_load test2_stack);

sub stop_at_evidence
{
	my (undef, $event) = @_;
	return if !$event->isa('Test2::Event::Ok') || !$event->causes_fail;
	my $line = 'not ok - ' . ($event->name // q{});
	exit 1 if $line =~ /$ENV{EVIDENCE}/;
	return;
}

test2_add_callback_post_load(sub { test2_stack->top->listen(\&stop_at_evidence) });

1;
