"""Arrays as Nd4j.saveBinary writes them."""

import struct

import numpy as np

NAMES = {"b1": "BOOL", "u1": "UBYTE", "i4": "INT", "i8": "LONG", "f2": "HALF", "f4": "FLOAT", "f8": "DOUBLE"}


def java_string(text):
    return struct.pack(">H", len(text)) + text.encode()


def record(values):
    head = java_string("MIXED_DATA_TYPES") + struct.pack(">q", values.size) + java_string(NAMES[values.dtype.str[1:]])
    return head + values.astype(values.dtype.newbyteorder(">")).tobytes()


def encode(values, order="C"):
    values = np.array(values, order=order)
    strides = [stride // values.itemsize for stride in values.strides]
    layout = np.int64([values.ndim, *values.shape, *strides, 0, 1, ord(order.lower())])
    return record(layout) + record(values.ravel(order))
