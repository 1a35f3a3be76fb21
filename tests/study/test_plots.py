import io
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats

import rlscale as rs
from rlscale import study


@dataclass
class Result:
    samples: np.ndarray
    log_axes: bool = False
    cumulative = property(lambda self: self.log_axes)
    quantity: str = "reward"
    x_label = "step"

    def curves(self):
        return {self.quantity: (np.arange(1, self.samples.shape[1] + 1), self.samples)}


@pytest.fixture(autouse=True)
def without_windows():
    mpl.use("agg")
    yield
    pyplot.close("all")


def samples(seed, runs=6, points=5):
    return np.random.default_rng(seed).random((runs, points))


def test_a_plot_shows_the_mean_and_students_band_and_leaves_the_users_style_alone():
    before = dict(mpl.rcParams)
    ax = rs.plot(Result(samples(0)), label="UCRL2")
    assert ax.lines[0].get_ydata() == pytest.approx(samples(0).mean(axis=0))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("step", "reward")
    assert ax.lines[0].get_color() == study.colour("UCRL2") != study.colour("a newcomer")
    top = stats.ttest_1samp(samples(0), 0).confidence_interval().high.max()
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(top)
    assert dict(mpl.rcParams) == before


def test_a_single_run_has_no_band():
    assert not rs.plot(Result(samples(0, runs=1))).collections


def test_regret_that_ends_below_zero_stays_in_view():
    ax = rs.plot(Result(samples(0), log_axes=True))
    assert ax.get_yscale() == "log"
    rs.plot(Result(-samples(0), log_axes=True), ax)
    assert ax.get_ylim()[0] < 0


def test_differences_are_of_the_mean_or_at_the_last_shared_step():
    a, b = samples(1), samples(2, points=3)
    for log_axes, gaps in [(False, (a[:, :3] - b).mean(axis=1)), (True, a[:, 2] - b[:, 2])]:
        comparison = rs.compare({"a": Result(a, log_axes), "_b": Result(b, log_axes)})
        row = comparison.differences.iloc[0]
        assert (row.low, row.high) == pytest.approx(
            stats.ttest_1samp(gaps, 0).confidence_interval()
        )
        assert [text.get_text() for text in comparison.figure.legends[0].texts] == ["a", "_b"]


def test_results_of_different_kinds_are_not_compared():
    with pytest.raises(ValueError, match="regret and reward"):
        rs.compare({"a": Result(samples(0)), "b": Result(samples(0), quantity="regret")})
    with pytest.raises(TypeError, match="not ndarray"):
        rs.plot(samples(0))


def test_a_pdf_has_truetype_fonts_whatever_the_users_settings():
    pdf = io.BytesIO()
    with mpl.rc_context({"pdf.fonttype": 3}):
        rs.compare({"a": Result(samples(0))}).figure.savefig(pdf, format="pdf")
    assert b"/FontFile2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()


def test_a_short_logarithmic_axis_gets_few_plain_labels():
    figure, ax = study.panels()
    ax.set(xscale="log", xlim=(1.9, 30))
    figure.savefig(io.BytesIO())
    shown = [label for label in ax.get_xticklabels(which="both") if label.get_text()]
    in_view = [label.get_text() for label in shown if 1.9 <= label.get_position()[0] <= 30]
    assert in_view == ["2", "5", "10", "20"]
