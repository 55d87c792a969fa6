"""How flatrun's C++ is compiled."""

# Parsing these again for each source would take a third of the build. A source still includes what it uses.
# <chrono> and <filesystem> are left out: the templates that they use would be instantiated for every source.
COMMON_HEADERS = [
    "algorithm",
    "array",
    "atomic",
    "boost/pfr/core.hpp",
    "cmath",
    "deque",
    "fmt/base.h",
    "functional",
    "map",
    "memory",
    "mutex",
    "numeric",
    "optional",
    "set",
    "span",
    "string",
    "unordered_map",
    "vector",
]

# The workspace's root is empty unless flatrun is built as another project's dependency.
_PRECOMPILED = "$(BINDIR)/{}/tools/dev/precompiled.h".format(Label("//:library").workspace_root).replace("//", "/")

def flatrun_library(name, srcs = None, hdrs = None, copts = [], implementation_deps = [], **kwargs):
    """A cc_library that uses the precompiled COMMON_HEADERS. Unless `srcs` is given, it is the whole folder."""
    is_folder = srcs == None
    native.cc_library(
        name = name,
        srcs = native.glob(["*.cc"]) if is_folder else srcs,
        hdrs = native.glob(["*.h"], allow_empty = True) if is_folder else hdrs,
        copts = copts + ["-Winvalid-pch", "-include" + _PRECOMPILED],
        implementation_deps = implementation_deps + ["//tools/dev:precompiled"],
        **kwargs
    )
