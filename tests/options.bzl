"""What the C++ tests share."""

# Tests spend their time compiling, not running.
COPTS = [
    "-O0",
    "-U_FORTIFY_SOURCE",
]
