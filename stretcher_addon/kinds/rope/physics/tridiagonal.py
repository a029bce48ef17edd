"""Solving symmetric block-tridiagonal systems, one for each rope."""

from functools import cache

import numpy as np

from ....core.arrays import Floats, Indices

_DENSE_COST = 20_000
"""Up to this many ropes times blocks cubed, one dense solve is faster than halving the system."""
_ROPES_LAST, _ROPES_FIRST = (2, 3, 1, 0), (3, 2, 0, 1)
_COFACTORS = np.array(
    [
        [3 * ((row + down) % 3) + (column + right) % 3 for row in range(3) for column in range(3)]
        for down, right in ((1, 1), (2, 2), (1, 2), (2, 1))
    ]
)


def solve_blocks(diagonal: Floats, upper: Floats, right: Floats) -> Floats:
    """The shapes are (R, n, 3, 3), (R, n - 1, 3, 3) and (R, n, 3, 1)."""
    if len(diagonal) * diagonal.shape[1] ** 3 <= _DENSE_COST:
        return _solve_dense(diagonal, upper, right)
    return _reduce(*(np.ascontiguousarray(part.transpose(_ROPES_LAST)) for part in (diagonal, upper, right))).transpose(
        _ROPES_FIRST
    )


def _reduce(diagonal: Floats, upper: Floats, right: Floats) -> Floats:
    """Solve by cyclic reduction. With the blocks' own axes first, numpy's loops are long."""
    count, ropes = diagonal.shape[2:]
    if count <= 4 or ropes * count**3 <= _DENSE_COST // 4:
        return _solve_dense(*(part.transpose(_ROPES_FIRST) for part in (diagonal, upper, right))).transpose(_ROPES_LAST)
    if count % 2 == 0:
        zero = np.zeros((3, 3, 1, ropes))
        pairs = (diagonal, zero + np.eye(3)[..., None, None]), (upper, zero), (right, zero[:, :1])
        return _reduce(*(np.concatenate(pair, axis=2) for pair in pairs))[:, :, :-1]
    # Each odd unknown is written in terms of its two neighbours, which leaves a system of the even ones.
    couplings = np.concatenate([upper[:, :, ::2].swapaxes(0, 1), upper[:, :, 1::2], right[:, :, 1::2]], axis=1)
    odd = _product(_inverses(diagonal[:, :, 1::2]), couplings)
    before, after = (
        _product(couplings[:, :3].swapaxes(0, 1), odd),
        _product(couplings[:, 3:6].swapaxes(0, 1), odd[:, 3:]),
    )
    even_diagonal, even_right = diagonal[:, :, ::2].copy(), right[:, :, ::2].copy()
    for rows, fill in ((slice(None, -1), before), (slice(1, None), after)):
        even_diagonal[:, :, rows] -= fill[:, :3]
        even_right[:, :, rows] -= fill[:, -1:]
    solution = np.empty_like(right)
    solution[:, :, ::2] = even = _reduce(even_diagonal, -before[:, 3:6], even_right)
    solution[:, :, 1::2] = odd[:, 6:] - _product(odd[:, :6], np.concatenate([even[:, :, :-1], even[:, :, 1:]]))
    return solution


def _product(first: Floats, second: Floats) -> Floats:
    product: Floats = np.einsum("ijnr,jknr->iknr", first, second)
    return product


def _inverses(blocks: Floats) -> Floats:
    """For many symmetric 3 by 3 matrices, cofactors are several times as fast as LAPACK."""
    flat = blocks.reshape(9, -1)
    terms = flat[_COFACTORS]
    cofactors = terms[0] * terms[1] - terms[2] * terms[3]
    inverses: Floats = cofactors / (flat[:3] * cofactors[:3]).sum(axis=0)
    return inverses.reshape(blocks.shape)


def _solve_dense(diagonal: Floats, upper: Floats, right: Floats) -> Floats:
    ropes, count = diagonal.shape[:2]
    matrix = np.zeros((ropes, 9 * count * count))
    on, above, below = _places(count)
    matrix[:, on] = diagonal.reshape(ropes, -1)
    matrix[:, above] = matrix[:, below] = upper.reshape(ropes, -1)
    solution: Floats = np.linalg.solve(matrix.reshape(ropes, 3 * count, -1), right.reshape(ropes, -1, 1))
    return solution.reshape(right.shape)


@cache
def _places(count: int) -> tuple[Indices, Indices, Indices]:
    """Return where the blocks on, above and below the diagonal are in a flattened matrix."""
    block, row, column = np.indices((count, 3, 3)).reshape(3, -1)
    rows, columns, size = 3 * block + row, 3 * block + column, 3 * count
    return rows * size + columns, (rows * size + columns + 3)[:-9], ((columns + 3) * size + rows)[:-9]
