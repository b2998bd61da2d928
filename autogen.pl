#!/usr/bin/env perl
# Generates configure and the Makefile templates in a fresh checkout.
use strict;
use warnings;
use File::Basename qw(dirname);

chdir dirname($0) or die "autogen.pl: cannot enter the source folder: $!\n";

my %package_of = (autoreconf => "autoconf", automake => "automake", libtoolize => "libtool");
my @missing = map { $package_of{$_} } grep { system("$_ --version >/dev/null 2>&1") } sort keys %package_of;
die "autogen.pl: please install: @missing\n" if @missing;

system("autoreconf", "--install") == 0 or die "autogen.pl: autoreconf failed\n";
