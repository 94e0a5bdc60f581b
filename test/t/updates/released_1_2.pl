# What the real 1.2 stored and runs goes on under this version.
# Releases: 1.2
use strict;
use warnings;
use Released qw(check_release);

check_release('1.2');
