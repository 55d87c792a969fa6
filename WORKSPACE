workspace(name = "flatrun")

load("//third_party:cuda.bzl", "cuda")
load("//third_party:environment.bzl", "environment")
load("//third_party:python.bzl", "python")

environment(name = "env")

cuda(name = "cuda")

python(name = "python")

# Bazel's own rules load these three. The stand-ins keep it from downloading them.
[
    local_repository(
        name = name,
        path = "third_party/stand_ins/" + name,
    )
    for name in [
        "bazel_skylib",
        "rules_cc",
        "rules_python",
    ]
]
