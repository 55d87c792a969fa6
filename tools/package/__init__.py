"""Builds the packages: see `./dev package --help`."""
