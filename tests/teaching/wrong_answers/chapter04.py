import numpy as np


def sums_the_gram_matrix(x, basis, m):
    design = basis(x, m)
    return basis.L(m) * max(1 / np.linalg.eigvalsh(design.T @ design)[0], 1)


def takes_the_largest_eigenvalue(x, basis, m):
    design = basis(x, m)
    return basis.L(m) * max(1 / np.linalg.norm(design.T @ design / len(x), 2), 1)


def forgets_the_floor(x, basis, m):
    design = basis(x, m)
    return basis.L(m) / np.linalg.eigvalsh(design.T @ design / len(x))[0]


def inverts(x, basis, m):
    design = basis(x, m)
    return basis.L(m) * max(len(x) * np.linalg.norm(np.linalg.inv(design.T @ design), 2), 1)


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
        sums_the_gram_matrix: "an average",
        takes_the_largest_eigenvalue: "Which eigenvalue",
        forgets_the_floor: "below 1",
    },
    "4.3": {returns_the_leverage: "leverage itself", counts_n_twice: "Count the factors"},
    "4.4": {subtracts: "a ratio", looks_up_only: "too small"},
}
RIGHT = {"4.2": [inverts], "4.3": [sums_squared_weights], "4.4": [uses_the_product]}
