"""How the C++ tests are compiled. They spend their time compiling, not running."""

UNOPTIMIZED = [
    "-O0",
    "-U_FORTIFY_SOURCE",
]

# For a target that depends on //tests:support.
COPTS = UNOPTIMIZED + [
    "-Winvalid-pch",
    "-include$(BINDIR)/tests/precompiled.h",
]
