import numpy as np

from tests.ops.onnx.case import Case, integers, uniform


def einsum(equation, *shapes, dtype=np.float32):
    make = uniform if np.dtype(dtype).kind == "f" else integers
    inputs = [make(*shape, dtype=dtype, seed=seed) for seed, shape in enumerate(shapes)]
    expected = np.einsum(equation, *(x.astype(np.float64) for x in inputs), optimize=True)
    return Case("Einsum", *inputs, equation=equation, expect=np.asarray(expected).astype(dtype))


def refused(equation, *shapes, error):
    return Case("Einsum", *(uniform(*shape) for shape in shapes), equation=equation, error=error)


CASES = [
    einsum("ij,jk->ik", (3, 4), (4, 5)),
    einsum("ij, jk -> ki", (3, 4), (4, 5), dtype=np.int32),
    einsum("bsd,hdk->bhsk", (2, 3, 4), (5, 4, 6), dtype=np.float16),
    einsum("bqhd,bkhd->bhqk", (2, 3, 4, 5), (2, 6, 4, 5), dtype=np.float64),
    einsum("bshd,dhe->bse", (2, 3, 4, 5), (5, 4, 6)),
    einsum("i,ij->j", (3,), (3, 4)),
    einsum("bij,bj->bi", (2, 3, 4), (2, 4)),
    einsum("ij,ji->i", (3, 4), (4, 3)),
    einsum("i,j->ji", (3,), (4,)),
    einsum("ijk,jl->l", (2, 3, 4), (3, 5)),
    einsum(",i", (), (3,)),
    einsum("->", ()),
    # Implicit results are in the order of the alphabet, capitals first.
    einsum("ba", (2, 3)),
    einsum("aB,Bc,cA", (2, 3), (3, 4), (4, 5)),
    einsum("i,i", (3,), (3,)),
    # Diagonals.
    einsum("ii", (3, 3)),
    einsum("ijiji->ji", (2, 3, 2, 3, 2)),
    einsum("...ii,ij->...j", (2, 3, 3), (3, 4)),
    # Broadcasting.
    einsum("...ij,...jk", (2, 1, 3, 4), (5, 4, 2)),
    einsum("i...j,j...->...i", (2, 3, 1, 4), (4, 5)),
    einsum("ij,jk->ik", (3, 1), (4, 5)),
    einsum("...i->...i", (3,)),
    # Nothing to sum, and nothing to give.
    einsum("ij,jk->ik", (3, 0), (0, 5)),
    einsum("ii,ij->ij", (0, 0), (0, 5)),
    # Many terms. From left to right, the last would need 10^10 elements.
    einsum("ab,bc,bd,da->c", (2, 3), (3, 4), (3, 5), (5, 2)),
    einsum("i,j,i,j->", *[(100_000,)] * 4, dtype=np.int64),
    refused("ij,jk", (3, 4), error="2 terms, for 1 inputs"),
    refused("ij,jk", (3, 4), (5, 2), error="must have size 4"),
    refused("ijk", (3, 4), error="do not match the rank"),
    refused("...ijk", (3, 4), error="do not match the rank"),
    refused("ii", (1, 4), error="the same size"),
    refused("...i...", (3, 4), error="at most one ellipsis"),
    refused("i2", (3, 4), error="must be letters"),
    refused("ij->ii", (3, 4), error="only once in the output"),
    refused("ij->k", (3, 4), error="must appear in an input"),
]
