"""The default drift beside its peers: on the held-out suite, and on the models it was tuned on."""

import warnings
from collections.abc import Callable
from functools import partial

import force_inference
import kernels
import numpy as np
from likelihood import FORMS, likeliest_drift
from models import SIX, central
from overview import in_words
from repeat import Run, command_line
from store import simulated, stored
from suite import REPORTING, TUNING, Case, in_the_plane, on_the_line
from systems import PLANAR, STARTS
from tables import SUMMARY, figure, geometric_mean, markdown, summary
from tqdm import tqdm

import sdefit as sf
from sdefit.arguments import Array

TRUE, SHIFTED = "SFI, true origin", "SFI, shifted origin"
UNSEEN, FIXED = "SFI, chosen on other paths", "SFI, one setting"
PEERS = [TRUE, SHIFTED, "SFI, no selection", UNSEEN, FIXED, "SFI, PASTIS"]
PEERS += ["kernel", "kramersmoyal", "kramersmoyal, own rule"]
HEADLINES = {
    ("SFI", "error"): "SFI, PASTIS",
    ("SFI", "hindsight"): TRUE,
    ("kramersmoyal", "error"): "kramersmoyal, own rule",
    ("kramersmoyal", "hindsight"): "kramersmoyal",
}
CONSTANT = "one constant"
"""The risk of learning a constant that is added to b, told all the rest."""
Risks = dict[str, float]
Results = dict[Case, Risks]


def own_drift(case: Case, path: Array, x: Array) -> Array:
    """The default's estimate, from the record in its own origin, units and clock."""
    record = case.origin + case.unit * path
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*set aside")
        fit = sf.fit_drift(record if path.ndim == 1 else record[None], case.dt * case.clock)
    return fit(case.origin + case.unit * x) * case.clock / case.unit


def path_risks(case: Case, path: Array) -> dict[str, Array]:
    """Each estimator's mean squared error on one path, for each setting. NaN counts as ∞."""
    x = central(path)
    truth = case.model.drift(x)
    estimates = {"sdefit": own_drift(case, path, x)}
    if (name := case.name.split(",")[0]) in FORMS:
        estimates["limit"] = likeliest_drift(name, path, case.dt, case.model.volatility(path), x)
    risks = {name: np.sum((b - truth) ** 2) / len(x) for name, b in estimates.items()}
    if path.ndim == 1:
        risks[CONSTANT] = 1 / np.sum(case.dt / case.model.volatility(path) ** 2)
    path, x, truth = (values.reshape(len(values), -1) for values in (path, x, truth))
    for peer in (force_inference, kernels):
        risks |= stored(peer.drift_risks, path, case.dt, x, truth)
    return {name: np.where(np.isnan(risk), np.inf, risk) for name, risk in risks.items()}


def measure(run: Run, cases: list[Case], paths: int) -> Results:
    """For each case, each estimator's mean risk at the setting that is best in hindsight."""
    results: Results = {}
    by_setting = []
    for case in tqdm(cases, leave=False):
        seed, start = run.options.seed, STARTS.get(case.name)
        sample = simulated(case.model, case.steps, case.dt, paths, case.name, seed, start)
        if not results:
            first, x = (v.reshape(len(v), -1) for v in (sample[0], central(sample[0])))
            gap = stored(force_inference.disagreement, first, case.dt, x)
            assert gap < 0.01, f"SFI's sums in NumPy are {gap:.1%} from the package's."
        rows = [path_risks(case, path) for path in sample]
        results[case] = {k: np.mean([row[k] for row in rows], axis=0).min() for k in rows[0]}
        each = np.array([row[TRUE] for row in rows])
        chosen = (each.sum(axis=0) - each).argmin(axis=1)
        results[case][UNSEEN] = each[np.arange(paths), chosen].mean()
        by_setting.append(each.mean(axis=0))
    fixed = np.log(by_setting).mean(axis=0).argmin()
    for risks, own in zip(results.values(), by_setting):
        risks[FIXED] = own[fixed]
    return results


def ratios(results: Results, peer: str) -> dict[str, float]:
    return {case.name: risks["sdefit"] / risks[peer] for case, risks in results.items()}


def by_model(results: Results, peers: list[str]) -> tuple[list[str], list[list[str]]]:
    return ["model", "1,000 × risk", *peers], [
        [case.name, figure(1000 * own["sdefit"]), *(figure(own["sdefit"] / own[p]) for p in peers)]
        for case, own in results.items()
    ]


def overall(run: Run, name: str, results: Results) -> None:
    rows = [[peer, *summary(ratios(results, peer))] for peer in PEERS]
    run.table(name, ["sdefit's risk over that of", *SUMMARY], rows)


def held_out(run: Run, name: str, draw: Callable[[int], Case], models: int, paths: int) -> None:
    numbers = (TUNING if run.options.tuning else REPORTING)[: run.options.models or models]
    results = measure(run, [draw(number) for number in numbers], paths)
    if run.options.tuning:
        header, rows = by_model(results, [TRUE, SHIFTED, FIXED, "SFI, PASTIS", "kernel"])
        for row, case in zip(rows, results):
            row[0] += f": {case.kind}, {case.steps:,} steps of {case.dt:g}"
        print(markdown(header, rows), "\n")
    kinds = dict.fromkeys(case.kind.split(", ")[k] for k in (0, 1) for case in results)
    shown, rows = [TRUE, SHIFTED, "kernel", *[CONSTANT] * (name == "line")], []
    for kind in kinds:
        own = {case: risks for case, risks in results.items() if kind in case.kind}
        rows.append([kind, str(len(own)), *(summary(ratios(own, peer))[0] for peer in shown)])
    run.table(f"{name}, by kind", ["kind", "models", *shown], rows)
    overall(run, name, results)
    run.text(f"{name}, one setting", in_words(geometric_mean(ratios(results, FIXED).values())))
    if name == "line":
        own = {case: risks for case, risks in results.items() if "polynomial" in case.kind}
        run.text("line, polynomials", in_words(geometric_mean(ratios(own, TRUE).values())))
    task = {"line": "drift", "plane": "2-D drift"}[name]
    run.headlines({(task, *k): ratios(results, peer).values() for k, peer in HEADLINES.items()})


def six(run: Run) -> None:
    cases = [
        Case(f"{name}, nΔ = {span:,}", "", model, 50 * span, 0.02)
        for name, model in SIX.items()
        for span in (200, 1000)
    ]
    results = measure(run, cases, 2 * run.count)
    header, rows = by_model(results, [TRUE, SHIFTED, "kramersmoyal", "limit"])
    for row, risks in zip(rows, results.values()):
        row.append(figure(risks[TRUE] / risks["limit"]))
    run.table("six, by model", [*header, "SFI over the limit"], rows)
    overall(run, "six", results)


def eight(run: Run) -> None:
    cases = [Case(name, "", model, 25_000, 0.02) for name, model in PLANAR.items()]
    results = measure(run, cases, (run.count + 1) // 2)
    run.table("eight, by model", *by_model(results, ["kernel", TRUE, SHIFTED, "kramersmoyal"]))
    overall(run, "eight", results)


def main() -> None:
    run = command_line(
        f"{__doc__} A repetition is a path of each model: two of the six, half a one in the plane.",
        repetitions=8,
        parts=["line", "six", "plane", "eight"],
        tuning=(False, "use the suite's tuning models, and show each"),
        models=(0, "how many of the suite's models, if not the usual number"),
    )
    parts: dict[str, Callable[[Run], None]] = {
        "line": partial(held_out, name="line", draw=on_the_line, models=40, paths=run.count),
        "six": six,
        "plane": partial(
            held_out, name="plane", draw=in_the_plane, models=16, paths=(run.count + 1) // 2
        ),
        "eight": eight,
    }
    for part in run.options.parts:
        parts[part](run)


if __name__ == "__main__":
    main()
