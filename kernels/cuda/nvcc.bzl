"""Builds the back end's library, on a machine that has the CUDA toolkit."""

load("@cuda//:paths.bzl", "NVCC")
load("@env//:paths.bzl", "BIN")

_FLAGS = [
    "--std=c++20",
    "--expt-relaxed-constexpr",
    "--generate-code=arch=compute_80,code=[sm_80,compute_80]",
    "--generate-code=arch=compute_90,code=sm_90",
    "--threads=2",
    "--compiler-options=-O2,-fPIC",
    # A kernel that spills registers fails the build.
    "--ptxas-options=--warn-on-spills",
    "--Werror=all-warnings",
    # The scalar formulas return from `if constexpr` branches, and nvcc takes what follows for unreachable code.
    "--diag-suppress=111,128",
]

def _cuda_object(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".pic.o")
    ctx.actions.run(
        executable = NVCC,
        arguments = _FLAGS + ["-ccbin", BIN + "/g++", "-I.", "-c", ctx.file.src.path, "-o", output.path],
        inputs = depset([ctx.file.src], transitive = [dep[CcInfo].compilation_context.headers for dep in ctx.attr.deps]),
        outputs = [output],
        mnemonic = "Nvcc",
        use_default_shell_env = True,
    )
    return DefaultInfo(files = depset([output]))

cuda_object = rule(
    implementation = _cuda_object,
    attrs = {"deps": attr.label_list(providers = [CcInfo]), "src": attr.label(allow_single_file = [".cu"])},
)

def cuda_library(name, kernels, srcs, hdrs, deps):
    """Declares the shared library `name`, or nothing if there is no toolkit.

    Args:
      name: the library's file name.
      kernels: the source for nvcc.
      srcs: the sources for the host's compiler.
      hdrs: the headers of both.
      deps: their dependencies, besides CUDA's libraries.
    """
    if not NVCC:
        return
    native.cc_library(name = "headers", hdrs = hdrs, deps = deps + ["@cuda//:libraries"])
    cuda_object(name = "kernels", src = kernels, deps = [":headers"])
    native.cc_binary(
        name = name,
        srcs = srcs + [":kernels"],
        # Hides our copy of the CUDA runtime, so that it cannot collide with a host's own.
        linkopts = ["-Wl,--exclude-libs,ALL"],
        linkshared = True,
        deps = [":headers", "//third_party:host_runtime"],
    )
