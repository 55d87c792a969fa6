"""Builds flatrun._native."""

def native_module(name, suffix, nanobind, **common):
    """Makes site/flatrun/_native`suffix`, also known as `name`, with a target of @python."""
    library = "site/flatrun/_native" + suffix
    native.cc_binary(
        name = library,
        srcs = native.glob(["*.cc", "*.h"]),
        additional_linker_inputs = ["exports.lds"],
        copts = ["-fno-strict-aliasing", "-fvisibility=hidden"],
        linkopts = [
            "-Wl,--version-script=$(location exports.lds)",
            "-Wl,--gc-sections",
            "-Wl,-rpath,$$ORIGIN/../../../..",  # where a test's runfiles have libflatrun
        ],
        linkshared = True,
        deps = [nanobind, "//:shared_library", "//third_party:host_runtime"],
        **common
    )
    native.alias(name = name, actual = library, **common)
