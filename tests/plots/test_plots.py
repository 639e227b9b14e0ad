import math

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import boundcalc as bc
from boundcalc import catalog
from boundcalc.cli import main

matplotlib.use("Agg")


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.draw_without_rendering()


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_curves_are_the_bounds_on_log_axes(ax):
    assert (
        bc.plot([catalog.hoeffding, catalog.clt], "eps", "n", delta=0.05, width=1, variance=0.25, ax=ax) is ax
    )
    n, eps = ax.lines[0].get_data()
    assert np.asarray(eps) == pytest.approx(np.sqrt(math.log(40) / (2 * n)))
    assert (ax.get_xscale(), ax.get_yscale(), ax.get_xlabel()) == ("log", "log", "n: sample size")
    assert legend(ax)[:2] == ["hoeffding", "clt (no guarantee)"]


def test_the_vacuous_region_is_shaded(ax):
    bc.plot(catalog.hoeffding, n=np.arange(1, 1000), eps=0.05, width=1, ax=ax)
    shaded = ax.collections[0].get_paths()[0].vertices[:, 0]
    assert (shaded.min(), shaded.max()) == (1, math.floor(math.log(2) / (2 * 0.05**2)))
    assert ax.get_ylabel().startswith("delta")


def test_labels_stay_text(ax):
    bc.plot({r"$\bad{$ 5%": catalog.hoeffding}, "n", "eps", delta=0.05, width=1, ax=ax)
    assert legend(ax)[0] == r"\$\bad{\$ 5%"


def test_a_report_lies_under_a_true_claim(ax):
    bc.plot(bc.check(catalog.hoeffding, n=100, eps=0.1, width=1, method="monte_carlo", trials=20_000), ax=ax)
    claimed, observed = (line.get_ydata() for line in ax.lines[:2])
    assert np.all(observed <= claimed)
    assert "confidence band" in legend(ax)


def test_a_sure_bound_shows_each_scenario(ax):
    bc.plot(bc.check(catalog.massart), ax=ax)
    assert max(bar.get_width() for bar in ax.patches) == pytest.approx(1)  # the full sign cube


def test_a_plan_shows_each_method(ax):
    bc.plot(bc.plan(eps=0.01, delta=0.05, binary=True), ax=ax)
    assert ax.patches[0].get_width() == 9701
    assert ax.patches[-1].get_hatch()


def test_a_running_interval_ends_at_the_last_value(ax):
    bc.plot(bc.sequence(bounds=(0, 4)).update([1, 3] * 500), ax=ax)
    assert ax.lines[0].get_xydata()[-1] == pytest.approx([1000, 2])


def test_a_learning_curve_is_drawn_over_its_simulation(ax):
    curve = bc.kernels.eigenlearning(np.full(200, 1 / 200), n=[50, 100], target_power=np.full(200, 1 / 200))
    measured = bc.kernels.Simulation(np.array([50]), *np.full((4, 1), 0.75), ridge=0.0, trials=1)
    bc.plot(curve.beside(measured), ax=ax)
    assert ax.lines[0].get_ydata() == pytest.approx([0.75, 0.5])  # a flat spectrum leaves 1 - n/D
    assert "simulated" in legend(ax)[-1]


def test_a_band_and_a_certificate(ax):
    bc.plot(bc.cdf_band([3, 1, 2, 4]), ax=ax)
    assert ax.lines[0].get_ydata().tolist() == [0, 0.25, 0.5, 0.75, 1, 1]
    ax.clear()
    bc.plot(bc.certify(np.arange(200)[:, None] < [100, 20]), ax=ax)
    assert ax.lines[0].get_xdata() == pytest.approx([0.1, 0.5])


@pytest.mark.parametrize(
    ("subject", "values", "message"),
    [
        (catalog.hoeffding, {"delta": 0.05}, "Name two parameters"),
        (catalog.hoeffding, {"delta": 0.05, "widht": 1}, "Did you mean width"),
        (catalog.hoelder, {}, "Cannot draw"),
        ([], {}, "Cannot draw"),
    ],
)
def test_bad_input_is_named(subject, values, message):
    with pytest.raises(bc.BoundError, match=message):
        bc.plot(subject, **values)


@pytest.mark.parametrize(
    "command",
    ["solve hoeffding n eps=1% delta=5% width=1", "plan --eps 0.1 --delta 0.05 --binary", "check hoeffding"],
)
def test_the_command_line_writes_a_picture(command, tmp_path):
    assert main([*command.split(), "--plot", str(tmp_path / "out.png")]) == 0
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert main([*command.split(), "--plot", str(tmp_path / "out.doc")]) == 2


@pytest.mark.parametrize(
    ("target", "values"),
    [
        ("eps", {"size": [2, 2**2000], "n": 1000}),
        ("eps", {"size": [2, 1e305], "n": 1000}),
        ("n", {"size": [2, 4], "eps": "1e-200"}),
    ],
)
def test_numbers_too_large_to_draw_are_refused(target, values, tmp_path):
    from boundcalc.plots import save

    with pytest.raises(bc.BoundError, match="too large to draw"):
        save(
            tmp_path / "a.png", bc.catalog.finite_class_uniform, target, "size", delta=0.05, width=1, **values
        )


def test_a_leaderboard_has_a_bar_over_each_model_s_ranks(ax):
    bc.plot(bc.rank(np.random.default_rng(0).random((500, 3)) < [0.6, 0.8, 0.82]), ax=ax)
    assert [(round(bar.get_x()), round(bar.get_x() + bar.get_width())) for bar in ax.patches] == [
        (1, 2),
        (1, 2),
        (3, 3),
    ]


def test_a_risk_curve_marks_the_choice_under_the_target(ax):
    result = bc.control_risk(np.arange(400)[:, None] < [4, 28, 36], risk=0.1)
    assert bc.plot(result, ax=ax).lines[-1].get_xydata().tolist() == [[1, result.upper[1]]]
    assert "target, 0.1" in legend(ax)


@pytest.mark.parametrize(
    "pattern", ["an-organisation/a-long-model-name-v{}", "v{}-of-a-long-model-name-with-one-ending"]
)
def test_long_names_stay_apart_on_one_line(ax, pattern):
    losses = np.arange(200)[:, None] < np.arange(10, 130, 10)
    bc.plot(bc.certify(losses, names=[pattern.format(k) for k in range(12)]), ax=ax)
    shown = {text.get_text() for text in ax.get_yticklabels()}
    assert len(shown) == 12 and all(len(name) <= 30 and "\n" not in name for name in shown)


def test_a_sequential_plan_is_drawn_before_any_run(ax):
    question = {"target": 0.5, "expected": 0.8, "delta": 0.05, "power": 0.8, "sequential": True}
    bc.plot(bc.plan_target(binary=True, **question), ax=ax)
    assert legend(ax) == ["stop: passed", "stop: not proved", "go on"]
    ax.clear()
    plan = bc.plan_target(bounds=(0, 1), higher_is_better=True, **question)
    assert [bar.get_width() for bar in bc.plot(plan, ax=ax).patches][-2:] == [plan.n, plan.fixed_n]


def test_the_figures_of_an_interval_are_rounded_outwards(ax):
    result = bc.interval(successes=13, n=41)
    low, _, high = (float(text.get_text()) for text in bc.plot(result, ax=ax).texts)
    assert low <= result.low and result.high <= high < result.high + 0.01


def test_a_fixed_plan_is_drawn_beside_its_other_sizes(ax):
    plan = bc.plan_interval(eps=0.05, delta=0.05, binary=True, mean=(0.9, 1))
    assert [bar.get_width() for bar in bc.plot(plan, ax=ax).patches] == [plan.n, plan.any_data_n]
    ax.clear()
    plan = bc.plan_target(target=0.5, expected=0.6, delta=0.05, power=0.8, binary=True)
    assert [bar.get_width() for bar in bc.plot(plan, ax=ax).patches] == [plan.n, plan.normal_n, plan.floor]
