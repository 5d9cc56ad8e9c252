"""A table of any library gives the clean array's increments, or an error that names the column."""

import datetime
import io
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import sdefit as sf
from sdefit.data.reading import read_dataset
from sdefit.data.shaping import shaped_like

DT = 0.05
N = np.arange(500)
DAYS = pd.bdate_range("2001-01-01", periods=len(N))
KEPT = np.random.default_rng(1).random(len(N)) < 0.8
UNEVEN = np.cumsum(np.random.default_rng(0).integers(20, 80, len(N)))


@pytest.fixture(scope="module")
def paths():
    return sf.OrnsteinUhlenbeck().simulate(len(N) - 1, DT, paths=3, rng=0)


@pytest.fixture
def x(paths):
    return paths[0]


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


@pytest.fixture(params=["pandas", "pandas on Arrow", "pyarrow", "polars"])
def convert(request):
    """From a pandas DataFrame to what a library reads from its Parquet file."""
    if request.param == "pandas":
        return pd.DataFrame.copy
    parquet = pytest.importorskip("pyarrow.parquet")
    if request.param == "polars":
        read = pytest.importorskip("polars").read_parquet
    elif request.param == "pyarrow":
        read = parquet.read_table
    else:
        read = lambda file: pd.read_parquet(file, dtype_backend="pyarrow")  # noqa: E731
    return lambda table: read(io.BytesIO(table.to_parquet(index=False)))


def assert_steps(found, clean):
    """The increments are those of these paths × time, in any order."""
    expected = np.diff(clean).ravel() / DT
    np.testing.assert_allclose(np.sort(found[1]), np.sort(expected[~np.isnan(expected)]))


def remedies(data, match, **names):
    with pytest.raises(ValueError, match=match) as error:
        sf.increments(data, DT, **names)
    return re.findall("`(.*?)`", str(error.value))


def call(code, data):
    return eval(code.replace("fit_diffusion", "increments"), globals() | {"data": data, "dt": DT})


def run(code, data, result="data"):
    exec(code, names := globals() | {"data": data})
    return names[result]


TIMES = {
    "timestamps": DAYS,
    "dates": DAYS.date,
    "midnights in a zone": DAYS.tz_localize("Europe/London"),
    "hours over the clock change": pd.date_range("2020-10-20", periods=len(N), freq="h", tz="CET"),
    "durations": pd.to_timedelta(N, "s"),
    "frames": N,
    "decimals": [Decimal(int(k)) / 10 for k in N],
}


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_any_times_in_any_library_shuffled_with_absent_rows_and_nulls(x, convert, times):
    values = np.where(N == 7, np.nan, x)
    table = pd.DataFrame({"date": times, "x": values})[KEPT].sample(frac=1, random_state=0)
    assert_steps(sf.increments(convert(table), DT, time="date"), np.where(KEPT, values, np.nan))


def test_every_layout_in_any_library(paths, convert):
    wide = convert(pd.DataFrame(paths.T, columns=["a", "b", "c"]))
    long = pd.DataFrame({"id": pd.Categorical(np.repeat(list("abc"), len(N))), "t": np.tile(N, 3)})
    long = convert(long.assign(x=paths.ravel()).sample(frac=1, random_state=0))
    assert_steps(sf.increments(wide, DT), paths)
    assert_steps(sf.increments([wide["a"], wide["b"]], DT), paths[:2])
    assert_steps(sf.increments(wide, times=DT * N, state="b"), paths[1])
    assert_steps(sf.increments(long, DT, state="x", path="id", time="t"), paths)
    assert_steps(call(remedies(long, "several paths")[0], long), paths)
    both = read_dataset([wide, wide], DT, state=["c", "a"])
    np.testing.assert_array_equal(both.columns, np.tile(paths[[2, 0]], 2))
    for covariate in ("c", wide["c"]):
        driven = read_dataset(wide, DT, state="a", covariate=covariate)
        np.testing.assert_array_equal(driven.covariate, paths[2])


def test_a_system_finds_its_coordinates_by_name_in_any_library(paths, convert):
    table = pd.DataFrame(paths[:2].T, columns=["x", "y"])
    drift = sf.fit_drift(convert(table), DT, state=["x", "y"])
    np.testing.assert_array_equal(drift(convert(table[["y", "x"]])), drift(paths[:2].T))


def test_coupled_columns_get_a_warning_in_any_library(paths, convert):
    with pytest.warns(UserWarning, match="move together"):
        read_dataset(convert(pd.DataFrame({"a": paths[0], "b": paths[0] + paths[1]})), DT)


def test_the_remedies_for_times_run_in_any_library(x, convert):
    ages = convert(pd.DataFrame({"age": 5000 - N, "x": x}))
    assert_steps(
        sf.increments(run(remedies(ages, "Which", time="age")[0], ages), DT, time="age"), x
    )
    dates = pd.Timestamp("1950") + pd.to_timedelta(UNEVEN, "D")
    for given in (dates, dates.date):
        table = convert(pd.DataFrame({"day": given, "x": x}))
        mended = run(remedies(table, "uneven", time="day")[0], table)
        slopes = np.diff(x) / np.diff(UNEVEN / 365.25)
        np.testing.assert_allclose(sf.increments(mended, time="day")[1], slopes)


def test_a_lazy_table_is_to_be_collected(x):
    lazy = pytest.importorskip("polars").LazyFrame({"x": x})
    for names in ({}, {"state": "x"}):
        remedies(lazy, "LazyFrame.*ollect", **names)


@pytest.mark.parametrize("constant", [0, 51.5, "Oslo", True])
def test_a_constant_column_is_named(paths, convert, constant):
    table = convert(pd.DataFrame({"lat": constant, "x": paths[0]}))
    assert_steps(call(remedies(table, "column 'lat'.*never changes")[0], table), paths[0])


def test_a_constant_column_may_be_a_path_after_all(x):
    table = pd.DataFrame({"x": x, "still": 0.0})
    assert_steps(sf.increments(call(remedies(table, "'still'")[-1], table), DT), [x, 0 * x])


def test_labels_without_times_are_named(paths, convert):
    table = convert(pd.DataFrame({"fish": np.repeat([7, 2, 5], len(N)), "x": paths.ravel()}))
    assert_steps(call(remedies(table, "column 'fish'")[0], table), paths)


@pytest.mark.parametrize("times", [N, np.round(N / 30, 2), DAYS], ids=["frame", "rounded", "dates"])
@pytest.mark.parametrize("lengths", [(500, 500), (100, 500, 2)], ids=["even", "ragged"])
def test_times_that_start_again_are_named(paths, times, lengths):
    clean = np.where(np.array(lengths)[:, None] > N, paths[: len(lengths)], np.nan)
    clean += 10 * np.arange(len(lengths))[:, None]
    parts = [pd.DataFrame({"frame": times, "x": path}).dropna() for path in clean]
    table = pd.concat(parts, ignore_index=True)
    for names in ({}, {"state": "x"}):
        assert_steps(call(remedies(table, "timed by 'frame'", **names)[0], table), clean)


def test_times_that_start_again_are_found_in_an_array(paths):
    remedies(np.array([np.tile(N, 3), paths.ravel()]), "path 0.*like a clock")


def test_one_path_runs_on_through_the_months(x):
    assert_steps(sf.increments(pd.DataFrame({"month": 1 + N % 12, "x": x}), DT, state="x"), x)


def test_paths_that_stop_or_seldom_move_are_paths(paths):
    absorbed = np.where(np.array([[3], [40], [500]]) > N, paths, 0)
    for clean in (absorbed, np.round(paths / 2)):
        assert_steps(sf.increments(list(clean), DT), clean)
        assert_steps(sf.increments(pd.DataFrame(np.r_[clean, -clean].T), DT), np.r_[clean, -clean])


def test_the_coordinates_of_a_dataset_are_not_paths(paths, xr):
    coordinates = {"lat": [0.0, 5, 10], "time": DAYS, "height": ("time", paths[2]), "site": "a"}
    data = xr.Dataset({"x": (("lat", "time"), paths), "crs": 4326}, coordinates)
    assert_steps(sf.increments(data.sel(lat=0), DT), paths[0])
    assert_steps(sf.increments([data.sel(lat=0), data.sel(lat=5)], DT), paths[:2])
    assert_steps(sf.increments(data, DT, path="lat", time="time"), paths)
    remedies(xr.Dataset({"x": ("row", paths[0])}, {"day": ("row", DAYS)}), "column 'day'")


@pytest.mark.parametrize("calendar", ["noleap", "360_day", "all_leap", "julian"])
@pytest.mark.parametrize(("freq", "unit"), [("D", "day"), ("MS", "month"), ("YS", "year")])
def test_a_climate_models_calendar(paths, xr, calendar, freq, unit):
    pytest.importorskip("cftime")
    dates = xr.date_range("0001", periods=len(N), freq=freq, calendar=calendar, use_cftime=True)
    both = xr.DataArray(paths.T, {"date": dates, "member": [1, 2, 3]}, name="x")[KEPT][::-1]
    one, holed = both.sel(member=1), np.where(KEPT, paths, np.nan)
    assert_steps(sf.increments(both, DT), holed)
    for data in (one, one.to_dataset(), one.to_series()):
        assert_steps(sf.increments(data, DT), holed[0])
        assert f"one {unit} each" in read_dataset(data, DT).reading
    assert_steps(
        sf.increments(one.to_dataframe().reset_index(), DT, state="x", time="date"), holed[0]
    )


def test_the_remedy_for_uneven_dates_of_such_a_calendar_runs(x, xr):
    start = pytest.importorskip("cftime").datetime(1, 1, 1, calendar="360_day")
    data = xr.DataArray(x, {"time": [start + datetime.timedelta(int(days)) for days in UNEVEN]})
    times = run(remedies(data, "uneven")[0], data, "times")
    np.testing.assert_array_equal(times, UNEVEN - UNEVEN[0])
    table = data.to_dataset(name="x")
    mended = run(remedies(table, "uneven", time="time")[0], table)
    np.testing.assert_array_equal(mended["time"], UNEVEN - UNEVEN[0])


def test_the_hour_that_comes_twice_gets_a_remedy_that_works(x):
    local = pd.Series(x, TIMES["hours over the clock change"].tz_localize(None))
    remedies(local, "2020-10-25T02.*ambiguous='infer'")
    assert_steps(sf.increments(local.tz_localize("CET", ambiguous="infer"), DT), x)


def test_a_series_has_only_its_own_column(x):
    with pytest.raises(ValueError, match=r"covariate='dose' must name one of the columns \['x'\]"):
        read_dataset(pd.Series(x, name="x"), DT, covariate="dose")


def test_each_series_without_a_name_gets_its_own_column_of_a_covariate(paths):
    series = [pd.Series(path) for path in paths]
    read = read_dataset(series, DT, covariate=pd.DataFrame(-paths.T))
    np.testing.assert_array_equal(read.covariate, -paths.ravel())


def test_results_are_shaped_like_a_list_with_an_empty_series(x):
    series = pd.Series(x, DAYS)[KEPT][::-1]
    read = read_dataset([series, series[:0]], DT)
    pd.testing.assert_series_equal(shaped_like(read, np.array(read.columns))[0], series)
    tables = shaped_like(read, np.dstack(read.columns * 2), [0.1, 0.9])
    assert [table.shape for table in tables] == [(len(series), 2), (0, 2)]
