from hetbench.numerics.curves import LifeTable
from tests.reference.loading import assert_close, each_file


def check(case, **curves):
    for name, values in curves.items():
        assert_close(values, case.expected[name], 1e-10)


def table_and_times(case):
    return LifeTable(case.given["time"], case.given["status"]), case.given["times"]


@each_file("censoring_km")
def test_censoring(case):
    table, times = table_and_times(case)
    curve, flipped = table.censoring(), table.censoring(events_first=False)
    check(case, G=curve.at(times), G_minus=curve.before(times), G_flipped=flipped.at(times))


@each_file("nelson_aalen_km")
def test_survival_and_hazards(case):
    table, times = table_and_times(case)
    hazard, censoring = (table.cumulative_hazard(cause).at(times) for cause in (1, 0))
    check(case, survival=table.survival().at(times), cumhaz=hazard, censoring_cumhaz=censoring)


@each_file("aalen_johansen")
def test_incidence(case):
    table, times = table_and_times(case)
    check(case, cif=[table.incidence(cause).at(times) for cause in (1, 2)])
