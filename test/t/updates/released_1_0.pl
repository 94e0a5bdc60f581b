# What the real 1.0 stored and runs goes on under this version.
# Releases: 1.0
use strict;
use warnings;
use Released qw(check_release);

check_release('1.0');
