import numpy as np


def solve(load):
    n = 100
    for _ in range(20):
        n = 10 * load / (1 - np.log(2)) * np.log(n)
    return n


def forgets_the_half(basis, gram):
    return solve(basis.L(len(gram)) * max(1 / np.linalg.eigvalsh(gram)[0], 1) / 2)


def takes_the_largest_eigenvalue(basis, gram):
    return solve(basis.L(len(gram)) * max(1 / np.linalg.norm(gram, 2), 1))


def forgets_the_floor(basis, gram):
    return solve(basis.L(len(gram)) / np.linalg.eigvalsh(gram)[0])


def inverts(basis, gram):
    return solve(basis.L(len(gram)) * max(np.linalg.norm(np.linalg.inv(gram), 2), 1))


def returns_the_leverage(x, basis, m, points):
    return len(x) * ((basis(points, m) @ np.linalg.pinv(basis(x, m))) ** 2).sum(axis=1)


def counts_n_twice(x, basis, m, points):
    return len(x) / ((basis(points, m) @ np.linalg.pinv(basis(x, m))) ** 2).sum(axis=1)


def sums_squared_weights(x, basis, m, points):
    return 1 / ((basis(points, m) @ np.linalg.pinv(basis(x, m))) ** 2).sum(axis=1)


def subtracts(gram_hat, gram):
    return np.abs(np.linalg.eigvalsh(gram_hat - gram)).max()


def looks_up_only(gram_hat, gram):
    return np.linalg.eigvals(np.linalg.solve(gram, gram_hat)).real.max() - 1


def uses_the_product(gram_hat, gram):
    return np.abs(np.linalg.eigvals(np.linalg.solve(gram, gram_hat)) - 1).max()


WRONG = {
    "4.2": {
        forgets_the_half: "the constant",
        takes_the_largest_eigenvalue: "Which eigenvalue",
        forgets_the_floor: "below 1",
    },
    "4.3": {returns_the_leverage: "leverage itself", counts_n_twice: "Count the factors"},
    "4.4": {subtracts: "a ratio", looks_up_only: "too small"},
}
RIGHT = {"4.2": [inverts], "4.3": [sums_squared_weights], "4.4": [uses_the_product]}
