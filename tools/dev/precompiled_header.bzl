"""A header that is parsed once, and then loaded by every source that names it with -include."""

# Bazel 7 has cc_common built in.
# buildifier: disable=native-cc-common
def _precompiled_header(ctx):
    toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    ctx.actions.write(ctx.outputs.header, "".join(["#include <{}>\n".format(name) for name in ctx.attr.includes]))
    compiled = ctx.actions.declare_file(ctx.outputs.header.basename + ".gch")

    # Clang would record the header's absolute path, which Bazel refuses as a dependency.
    piped = toolchain.compiler == "clang"
    variables = cc_common.create_compile_variables(
        feature_configuration = features,
        cc_toolchain = toolchain,
        source_file = "-" if piped else ctx.outputs.header.path,
        output_file = compiled.path,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts + (["-fpch-instantiate-templates"] if piped else []) + ["-xc++-header"],
        use_pic = True,
    )
    action = {"action_name": "c++-compile", "feature_configuration": features}
    command = [cc_common.get_tool_for_action(**action)]
    command += cc_common.get_memory_inefficient_command_line(variables = variables, **action)
    if piped:
        command = ["/bin/sh", "-c", '"$@" <"$0"', ctx.outputs.header.path] + command
    ctx.actions.run(
        executable = command[0],
        arguments = command[1:],
        env = {"PWD": "/proc/self/cwd"},  # as for every compilation, so that no sandbox's path is recorded
        inputs = depset([ctx.outputs.header], transitive = [toolchain.all_files]),
        outputs = [compiled],
        mnemonic = "CppPrecompile",
        use_default_shell_env = True,
    )
    return CcInfo(compilation_context = cc_common.create_compilation_context(headers = depset([ctx.outputs.header, compiled])))

precompiled_header = rule(
    implementation = _precompiled_header,
    attrs = {
        "copts": attr.string_list(doc = "Those of the sources that use it."),
        "header": attr.output(doc = "The header to write. Its compiled form lies beside it."),
        "includes": attr.string_list(doc = "The headers that it includes."),
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
)
