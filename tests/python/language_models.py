"""Tiny language models in the forms that exporters write, and what they must generate.

All have one rule. Each token, plus 1, is multiplied by its position, plus 1, and the sum of those, modulo the
vocabulary, picks a row of logits. So a token that is lost, read twice or misplaced changes all that follows.
"""

import numpy as np
from onnx import TensorProto, helper
from onnx.helper import make_node

import flatrun
from tests.harness.program import declare, make_model
from tests.python.support import first_type

VOCABULARY = 101
TABLE = np.random.default_rng(0).permuted(np.tile(np.arange(VOCABULARY, dtype="f") / 8, (VOCABULARY, 1)), axis=1)
PAST, PRESENT = "past_key_values.0.key", "present.0.key"


def greedy(prompt, count, offset=0):
    text = list(prompt)
    for _ in range(count):
        total = sum((token + 1) * (position + 1) for position, token in enumerate(text))
        text.append(int(TABLE[(total + offset) % VOCABULARY].argmax()))
    return text[len(prompt) :]


class Graph:
    def __init__(self, prefix=""):
        self.prefix, self.nodes, self.inputs, self.outputs, self.constants = prefix, [], [], [], {}

    def input(self, name, shape, dtype=np.int64):
        self.inputs.append(declare(name, shape, dtype))
        return name

    def op(self, kind, *operands, name=None, **attributes):
        """An operand that is not a name becomes a constant."""
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"{self.prefix}constant{len(self.constants)}")
            if not isinstance(operand, str):
                self.constants[names[-1]] = np.asarray(operand)
        name = name or f"{self.prefix}value{len(self.nodes)}"
        self.nodes.append(make_node(kind, names, [name], **attributes))
        return name

    def output(self, name, value, shape, dtype=np.float32):
        self.outputs.append(declare(self.op("Identity", value, name=self.prefix + name), shape, dtype))

    def rewire(self, name, replacement):
        """The nodes that read `name`, but for the one that makes the replacement, read that instead."""
        for node in self.nodes:
            if replacement not in node.output:
                node.input[:] = [replacement if each == name else each for each in node.input]

    def floats(self, value):
        return self.op("Cast", value, to=TensorProto.FLOAT)

    def integers(self, value):
        return self.op("Cast", value, to=TensorProto.INT64)

    def positions_after(self, past, ids):
        start = self.op("Gather", self.op("Shape", past), 2) if past else 0
        return self.op("Range", start, self.op("Add", self.op("Gather", self.op("Shape", ids), 1), start), 1)

    def keys(self, ids, positions):
        products = self.op("Mul", self.op("Add", self.integers(ids), 1), self.op("Add", self.integers(positions), 1))
        return self.op("Reshape", self.floats(self.op("Mod", products, VOCABULARY)), [1, 1, -1, 1])

    def logits(self, cache, positions, mask=None, offset=0, table=TABLE):
        keys = self.integers(self.op("Reshape", cache, [1, -1]))
        sums = self.op("CumSum", self.op("Mul", keys, self.integers(mask)) if mask else keys, 1)
        totals = self.op("Gather", sums, self.op("Reshape", self.integers(positions), [-1]), axis=1)
        rows = self.op("Gather", table, self.op("Mod", self.op("Add", totals, offset), VOCABULARY))
        self.output("logits", rows, [1, "tokens", VOCABULARY], table.dtype)

    def proto(self):
        graph = make_model(self.nodes, self.inputs, [], self.constants, opset=24)
        graph.graph.output.extend(self.outputs)
        return graph

    def load(self, **options):
        return flatrun.load(self.proto().SerializeToString(), **options)


def cached(dtype=np.int64, positions="position_ids", tokens="tokens", table=TABLE, context=None):
    """The cache grows by Concat. A context is a table of positions, as GPT-2 has."""
    graph = Graph()
    ids = graph.input("input_ids", ["batch", tokens], dtype)
    mask = graph.input("attention_mask", ["batch", "total"], dtype)
    past = graph.input(PAST, ["batch", 1, "past", 1], np.float32)
    if positions:
        places = graph.input(positions, ["batch", tokens] if positions == "position_ids" else [tokens], dtype)
    else:
        places = graph.positions_after(past, ids)
    if context:
        places = graph.op("Gather", np.arange(context), places)
    cache = graph.op("Concat", past, graph.keys(ids, places), axis=2, name=PRESENT)
    graph.logits(cache, places, mask, table=table)
    graph.outputs.append(declare(PRESENT, ["batch", 1, "total", 1]))
    return graph


def without_pieces():
    """It takes several tokens only with an empty cache, since it expands a square mask to [tokens, total]."""
    graph = cached()
    tokens, total = (graph.op("Shape", name, start=1) for name in ["input_ids", "attention_mask"])
    square = graph.op("Expand", 1, graph.op("Concat", tokens, tokens, axis=0))
    ones = graph.op("Expand", square, graph.op("Concat", tokens, total, axis=0))
    graph.rewire("position_ids", graph.op("Mul", "position_ids", graph.op("ReduceMax", ones)))
    return graph


def uncached(context=512):
    graph = Graph()
    ids = graph.input("input_ids", ["batch", "tokens"])
    places = graph.op("Gather", np.arange(context), graph.positions_after(None, ids))
    types = graph.input("token_type_ids", ["batch", "tokens"])
    graph.logits(graph.keys(graph.op("Add", ids, types), places), places)
    return graph


def fixed_size(context):
    graph = Graph()
    ids = graph.input("input_ids", [1, "tokens"])
    start = graph.input("write_indices", [1])
    places = graph.op("Add", graph.positions_after(None, ids), start)
    past = graph.input(PAST, [1, 1, context, 1], np.float32)
    cache = graph.op("TensorScatter", past, graph.keys(ids, places), start, name=PRESENT)
    counted = graph.op("Less", np.arange(context), graph.input("nonpad_kv_seqlen", [1]))
    graph.logits(cache, places, graph.op("Mul", graph.integers(counted), graph.input("attention_mask", [1, context])))
    graph.outputs.append(declare(PRESENT, [1, 1, context, 1]))
    return graph


def recurrent():
    """Its state is the sum and the position, and it scores only the last token."""
    graph = Graph()
    ids = graph.input("input_ids", [1, "tokens"])
    places = graph.op("Add", graph.positions_after(None, ids), graph.input("count", [1]))
    added = graph.op("ReduceSum", graph.integers(graph.keys(ids, places)), keepdims=0)
    total = graph.op("Mod", graph.op("Add", graph.input("sum", [1]), added), VOCABULARY)
    graph.output("logits", graph.op("Gather", TABLE, total), [1, VOCABULARY])
    graph.output("next_sum", total, [1], np.int64)
    graph.output("next_count", graph.op("Add", "count", graph.op("Shape", ids, start=1)), [1], np.int64)
    return graph


def constant(logits):
    """The same logits after any text."""
    graph = Graph()
    zeros = graph.op("Mul", graph.input("input_ids", [1, "tokens"]), 0)
    graph.output("logits", graph.op("Gather", logits[None], zeros), [1, "tokens", len(logits)], logits.dtype)
    return graph


def encoder():
    """Its states are the ids, and their sum under the mask is the decoder's offset."""
    graph = Graph()
    masked = graph.op("Mul", graph.input("input_ids", [1, "source"]), graph.input("attention_mask", [1, "source"]))
    states = graph.op("Unsqueeze", graph.floats(graph.op("Max", masked, 1)), [2])
    graph.output("last_hidden_state", states, [1, "source", 1])
    return graph


def decoder(with_past, prefix=""):
    graph = Graph(prefix)
    mask = graph.input("encoder_attention_mask", ["batch", "source"])
    ids = graph.input("input_ids", ["batch", "tokens"])
    if with_past:
        past = graph.input("past_key_values.0.decoder.key", ["batch", 1, "past", 1], np.float32)
        crossed = graph.input("past_key_values.0.encoder.key", ["batch", 1, "source", 1], np.float32)
        places = graph.positions_after(past, ids)
        cache = graph.op("Concat", past, graph.keys(ids, places), axis=2)
    else:
        crossed = graph.op("Unsqueeze", graph.input("encoder_hidden_states", ["batch", "source", 1], np.float32), [1])
        places = graph.positions_after(None, ids)
        cache = graph.keys(ids, places)
    offset = graph.op("ReduceSum", graph.op("Mul", graph.integers(graph.op("Flatten", crossed)), mask), keepdims=0)
    graph.logits(cache, places, offset=offset)
    graph.output("present.0.decoder.key", cache, ["batch", 1, "total", 1])
    if prefix or not with_past:  # the merged decoder's later branch gives an empty stand-in
        graph.output("present.0.encoder.key", np.zeros((0, 1, 1, 1), "f") if with_past else crossed, None)
    return graph


def merged_decoder():
    graph, later, first = Graph(), decoder(True, "later/"), decoder(False, "first/")
    graph.inputs = list({value.name: value for value in later.inputs + first.inputs}.values())
    graph.constants = later.constants | first.constants
    graph.outputs = decoder(False).outputs
    choice = graph.input("use_cache_branch", [1], bool)
    then_branch, else_branch = (helper.make_graph(each.nodes, each.prefix, [], each.outputs) for each in [later, first])
    names = [output.name for output in graph.outputs]
    graph.nodes = [make_node("If", [choice], names, then_branch=then_branch, else_branch=else_branch)]
    return graph


def watched(graph, watch):
    """The model, which shows each run's ids to `watch`."""

    def compute(node, inputs):
        watch(*inputs)
        return inputs

    graph.rewire("input_ids", graph.op("Watch", "input_ids", domain="my"))
    proto = graph.proto()
    proto.opset_import.add(domain="my", version=1)
    return flatrun.load(proto.SerializeToString(), custom_ops=[flatrun.CustomOp("my.Watch", first_type, compute)])
