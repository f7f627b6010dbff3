"""Matrix-vector products over chosen rows. BLAS would need the rows copied together first."""

from numpy import ndarray

from hetbench.numerics.jit import kernel


@kernel
def clear(v: ndarray) -> None:
    for i in range(len(v)):
        v[i] = 0.0


@kernel
def project(matrix: ndarray, rows: ndarray, count: int, v: ndarray, out: ndarray) -> None:
    """out[:count] = matrix[rows[:count], :len(v)] @ v."""
    last = count - 1
    # Four rows at a time share the loads of v; the last group repeats its final row.
    for k in range(0, count, 4):
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a, b, c, d = matrix[rows[k]], matrix[rows[k1]], matrix[rows[k2]], matrix[rows[k3]]
        sa = sb = sc = sd = 0.0
        for i in range(len(v)):
            sa += a[i] * v[i]
            sb += b[i] * v[i]
            sc += c[i] * v[i]
            sd += d[i] * v[i]
        out[k], out[k1], out[k2], out[k3] = sa, sb, sc, sd


@kernel
def accumulate(matrix: ndarray, rows: ndarray, count: int, factors: ndarray, out: ndarray) -> None:
    """out += factors[:count] @ matrix[rows[:count]]."""
    last = count - 1
    for k in range(0, count, 4):
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a, b, c, d = matrix[rows[k]], matrix[rows[k1]], matrix[rows[k2]], matrix[rows[k3]]
        fa, fb = factors[k], factors[k1] * (k1 > k)
        fc, fd = factors[k2] * (k2 > k1), factors[k3] * (k3 > k2)
        for i in range(len(out)):
            out[i] += fa * a[i] + fb * b[i] + fc * c[i] + fd * d[i]


@kernel
def combine(matrix: ndarray, rows: ndarray, count: int, factors: ndarray, out: ndarray) -> None:
    """out = factors[:count] @ matrix[rows[:count]]."""
    clear(out)
    accumulate(matrix, rows, count, factors, out)
