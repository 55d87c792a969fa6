"""SameDiff's graphs and messages, by slot number, so that a mistake in flatrun's schema would show."""

import flatbuffers
import numpy as np
from flatbuffers import number_types
from flatbuffers.table import Table

DTYPES = {np.bool_: 1, np.float16: 3, np.float32: 5, np.float64: 6, np.int32: 9, np.int64: 10, np.uint8: 11}
CONSTANT, PLACEHOLDER = 1, 3
IMPLICIT, EXPLICIT, EXPLICIT_AND_IMPLICIT, VARIABLE_SPACE, OPTIMIZED = range(5)
NAMED_OP = 21
SCALARS = {np.int8: number_types.Int8Flags, np.int32: number_types.Int32Flags, np.int64: number_types.Int64Flags}


def write(builder, value, written):
    """A dict is a table by slot, a list a vector of offsets, and an array a vector of numbers."""
    if id(value) in written:
        return written[id(value)]
    if isinstance(value, str | bytes):
        offset = builder.CreateString(value)
    elif isinstance(value, np.ndarray):
        offset = builder.CreateNumpyVector(value)
    elif isinstance(value, list):
        items = [write(builder, item, written) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        offset = builder.EndVector()
    else:
        scalars = {slot: field for slot, field in value.items() if type(field) in SCALARS}
        others = {slot: field for slot, field in value.items() if slot not in scalars and field is not None}
        offsets = {slot: write(builder, field, written) for slot, field in others.items()}
        builder.StartObject(max(value, default=0) + 1)
        for slot, field in scalars.items():
            builder.PrependSlot(SCALARS[type(field)], slot, int(field), 0)
        for slot, field in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, field, 0)
        offset = builder.EndObject()
    written[id(value)] = offset
    return offset


def finish(root):
    builder = flatbuffers.Builder()
    builder.Finish(write(builder, root, {}))
    return bytes(builder.Output())


def pair(key):
    return key and {0: np.int32(key[0]), 1: np.int32(key[1])}


def array(values):
    """Big-endian, as Java writes it."""
    strides = [stride // values.itemsize for stride in values.copy().strides]
    layout = np.int64([values.ndim, *values.shape, *strides, 0, 1, ord("c")])
    content = np.frombuffer(np.asarray(values, values.dtype.newbyteorder(">")).tobytes(), np.uint8)
    return {0: layout, 1: content, 2: np.int8(DTYPES[values.dtype.type]), 3: np.int8(1)}


def variable(values, name=None, key=None):
    values = np.array(values)
    return {0: pair(key), 1: name, 2: np.int8(DTYPES[values.dtype.type]), 4: array(values)}


def configuration(mode):
    return None if mode is None else {3: np.int8(mode)}


def inference_request(graph_id, *variables, mode=None, **named):
    fed = [*variables, *(variable(values, name) for name, values in named.items())]
    return finish({0: np.int64(graph_id), 1: fed, 2: configuration(mode)})


def drop_request(graph_id):
    return finish({0: np.int64(graph_id)})


def graph(graph_id, inputs, constants, ops, outputs=(), mode=IMPLICIT):
    """`inputs` has dtypes, and `ops` rows such as "add x y > sum". Ids count from 1, in this order."""
    rows = [[side.split() for side in row.split(">")] for row in ops]
    makers = [*([name] for name in [*inputs, *constants]), *(made for _, made in rows)]
    keys = {name: (at + 1, index) for at, made in enumerate(makers) for index, name in enumerate(made)}
    variables = [
        {0: pair(keys[name]), 1: name, 2: np.int8(DTYPES[dtype]), 6: np.int8(PLACEHOLDER)}
        for name, dtype in inputs.items()
    ]
    variables += [variable(values, name, keys[name]) | {6: np.int8(CONSTANT)} for name, values in constants.items()]
    nodes = [
        {
            0: np.int32(keys[made[0]][0]),
            1: made[0],
            2: np.int8(NAMED_OP),
            6: [pair(keys[name]) for name in read],
            9: np.int64([1]) if op == "enter" else None,
            15: made,
            16: op,
        }
        for (op, *read), made in rows
    ]
    declared = [pair(keys[name]) for name in outputs]
    return finish({0: np.int64(graph_id), 1: variables, 2: nodes, 3: declared, 4: configuration(mode)})


class View:
    """A table that is being read."""

    def __init__(self, buffer, pointer=0):
        self.table = Table(buffer, Table(buffer, 0).Indirect(pointer))

    def offset(self, slot):
        return self.table.Offset(4 + 2 * slot)

    def number(self, slot, dtype):
        return self.table.GetSlot(4 + 2 * slot, 0, SCALARS[dtype])

    def string(self, slot):
        return self.table.String(self.table.Pos + self.offset(slot)).decode()

    def child(self, slot):
        return View(self.table.Bytes, self.table.Pos + self.offset(slot))

    def numbers(self, slot, flags):
        return self.table.GetVectorAsNumpy(flags, self.offset(slot))

    def children(self, slot):
        start = self.table.Vector(self.offset(slot))
        return [View(self.table.Bytes, start + 4 * i) for i in range(self.table.VectorLen(self.offset(slot)))]


def read_status(response):
    return View(response).number(0, np.int32)


def read_keys(response):
    keys = {result.string(1): result.child(0) for result in View(response).children(1)}
    return {name: (key.number(0, np.int32), key.number(1, np.int32)) for name, key in keys.items()}


def read_results(response):
    results = {}
    for result in View(response).children(1):
        flat = result.child(4)
        assert (flat.number(2, np.int8), flat.number(3, np.int8)) == (result.number(2, np.int8), 0)  # little-endian
        (dtype,) = (dtype for dtype, code in DTYPES.items() if code == flat.number(2, np.int8))
        layout = flat.numbers(0, number_types.Int64Flags)
        content = flat.numbers(1, number_types.Uint8Flags).tobytes() if flat.offset(1) else b""
        assert result.string(1) not in results
        results[result.string(1)] = np.frombuffer(content, dtype).reshape(layout[1 : 1 + layout[0]])
    return results
