"""Runs the examples of docs/serving.md and server-api.md in order, on free ports instead of those that they name."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.harness.examples import blocks
from tests.harness.program import FLATRUN, ROOT, output
from tests.server.server import PATIENCE


def test_the_examples_print_what_their_comments_say(serve):
    for folder in ["examples", "schema"]:
        Path(folder).symlink_to(ROOT / folder)
    start, *scripts = blocks("serving.md", "sh") + blocks("server-api.md", "sh")
    token, arguments = re.fullmatch(r"FLATRUN_TOKEN=(\S+) flatrun serve (.*) --grpc-port 40123\n", start).groups()
    server = serve(*arguments.split(), token=token, with_grpc=True)
    path = f"{FLATRUN.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"

    def check(*command, code):
        code = code.replace("localhost:8000", server.address).replace("localhost:40123", server.grpc_address)
        environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
        printed = subprocess.check_output([*command, code], text=True, env=environment, timeout=PATIENCE)
        assert printed.splitlines() == re.findall(r"# prints (.*)", code)

    for script in scripts:
        check("bash", "-ec", code=script)
    for program in blocks("serving.md", "python") + blocks("server-api.md", "python"):
        check(sys.executable, "-c", code=program)


def test_the_pages_name_only_flags_that_exist():
    known = set(output("serve", "--help").split())
    manifests = "".join(blocks("kubernetes.md", "yaml"))
    page = " ".join(re.findall(r"`--[^`]*`", (ROOT / "docs/serving.md").read_text()))
    for text in [manifests, page]:
        assert set() < set(re.findall(r"--[a-z][a-z-]+", text)) <= known


def test_the_predictor_leaves_nothing_to_kserve_s_defaults():
    (manifest,) = (block for block in blocks("kubernetes.md", "yaml") if "InferenceService" in block)
    assert "{name: PROTOCOL, value: v2}" in manifest
    assert re.search(r"requests: (\{cpu: .*, memory: .*\})\n *limits: \1\n", manifest)
