"""The statistics, against a known truth and against published libraries."""

import numpy as np
import polars
import pytest
import svy
from scipy import stats

from mhl.rates import estimators
from mhl.rates.cells import Cell
from store.audit import flagged_share
from store.counts import Cohort, Draw

RUNS = 1000
# Board, posts, the rate as a multiple of the mean, recall, and the share of the others that is flagged.
BOARDS = (("small", 6000, 1.6, 0.85, 0.06), ("large", 24_000, 0.85, 0.65, 0.02))


class Population:
    """Two boards under a biased classifier. Three tenths came late, and were sampled half as densely."""

    def __init__(self, rate, scale=1):
        self.dice = np.random.default_rng(7)
        self.strata = []
        for board, posts, factor, recall, false_alarms in BOARDS:
            posts *= scale
            truth = self.dice.random(posts) < rate * factor
            flags = self.dice.random(posts) < np.where(truth, recall, false_alarms)
            helped = truth & (self.dice.random(posts) < np.where(flags, 0.5, 0.3))
            share = flagged_share(flags.sum(), posts)
            for flag in (True, False):
                own = flags == flag
                self.strata.append((board, flag, share if flag else 1 - share, truth[own], helped[own]))
        self.rate = np.concatenate([stratum[3] for stratum in self.strata]).mean()
        self.helped = np.concatenate([stratum[4] for stratum in self.strata]).mean() / self.rate

    def audit(self, labels):
        """A priority sample of each stratum, as the queue draws it."""
        cohorts, draws, truths = [], [], {}
        for board, flag, share, truth, helped in self.strata:
            keys, flags = self.dice.random(len(truth)), ["disorder"] * flag
            is_late = np.arange(len(truth)) % 10 < 3
            reach = np.sort(keys)[int(labels / 2 * share)]
            reaches = np.where(is_late, reach / 2, reach)
            for late in (False, True):
                size = int((is_late == late).sum())
                cohorts.append(
                    Cohort(board, None, flag, flags, "m", size, size, None, None, reach / (1 + late))
                )
            for index in np.flatnonzero(keys < reaches):
                is_true = float(truth[index])
                truths[len(draws)] = {"disorder": (is_true, 1), "help": (float(helped[index]), is_true)}
                draws.append(Draw(len(draws), board, None, flag, flags, "m", reaches[index], {}))
        return Cell(cohorts, draws, truths)


@pytest.mark.parametrize("labels", [300, 1000])
@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_intervals_cover_the_truth_where_the_raw_rate_is_wrong(rate, labels):
    population = Population(rate)
    found = [population.audit(labels).prevalence("disorder") for _ in range(RUNS)]
    found = [each for each in found if each.estimate]
    assert len(found) > 0.99 * RUNS
    assert abs(found[0].raw / population.rate - 1) > 0.15
    assert np.mean([each.estimate.value for each in found]) == pytest.approx(population.rate, rel=0.03)
    coverage = np.mean([each.estimate.low <= population.rate <= each.estimate.high for each in found])
    assert 0.93 <= coverage <= 0.98


@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_the_share_who_sought_help_is_covered_at_least_as_often(rate):
    population = Population(rate)
    cells = (population.audit(600) for _ in range(RUNS))
    found = [cell.author_share("help", (0, 0), dict.fromkeys(cell.truths, 1)).estimate for cell in cells]
    coverage = np.mean([each.low <= population.helped <= each.high for each in found])
    assert 0.93 <= coverage <= (0.98 if rate > 0.1 else 0.995)


@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_estimates_and_intervals_agree_with_svy(rate):
    # Enough labels to hold some tens of misses. With a handful, ours is meant to reach higher.
    cell = Population(rate, scale=10).audit(12_000 if rate < 0.1 else 1000)
    sizes = {}
    for cohort in cell.cohorts:
        name = f"{cohort.board} {cohort.is_flagged}"
        sizes[name] = sizes.get(name, 0) + cohort.posts
    rows = []
    for draw in cell.draws:
        name, (helped, truth) = f"{draw.board} {draw.is_flagged}", cell.truths[draw.post_id]["help"]
        rows.append(
            {
                "stratum": name,
                "size": sizes[name],
                "weight": 1 / draw.probability,
                "y": int(truth),
                "h": helped,
            }
        )
    sample = svy.Sample(polars.DataFrame(rows), svy.Design(stratum="stratum", wgt="weight", pop_size="size"))
    estimation = sample.weighting.poststratify(controls=sizes, cells="stratum").estimation
    pairs = (
        (cell.prevalence("disorder"), estimation.prop("y", ci_method="wilson")),
        (cell.author_share("help", (0, 0), dict.fromkeys(cell.truths, 1)), estimation.ratio("h", "y")),
    )
    for ours, theirs in pairs:
        theirs = theirs.to_polars().row(-1, named=True)
        assert ours.estimate.value == pytest.approx(theirs["est"], rel=1e-9)
        ends = pytest.approx((theirs["lci"], theirs["uci"]), abs=0.15 * (theirs["uci"] - theirs["lci"]))
        assert (ours.estimate.low, ours.estimate.high) == ends


@pytest.mark.parametrize(
    ("hits", "size"), [(0, 1), (1, 3), (0, 400), (2, 400), (120, 400), (9, 10**6), (50, 50)]
)
def test_the_jeffreys_interval_is_scipys(hits, size):
    low, high = stats.beta.ppf([0.025, 0.975], hits + 0.5, size - hits + 0.5)
    found = estimators.jeffreys(hits / size, size)
    expected = (low if hits else 0, high if hits < size else 1)
    assert (found.low, found.high) == pytest.approx(expected, abs=(high - low) / 500)


def test_a_census_has_no_error_and_an_unlabelled_stratum_may_hold_anything():
    assert estimators.prevalence([estimators.Stratum(9, [0] * 8, [1] * 8)]).high == pytest.approx(1 / 9)
    census = estimators.Stratum(4, [1, 0, 0, 0], [1] * 4)
    assert estimators.prevalence([census]) == estimators.Estimate(0.25, 0.25, 0.25)
    assert estimators.prevalence([census, estimators.Stratum(4, [], [])]) == estimators.Estimate(
        0.125, 0.125, 0.625
    )


def test_alpha_is_one_less_observed_over_expected_disagreement():
    # Of 9 values, 5 are yes. The coincidences that differ add up to 4, where chance gives 2 * 5 * 4 / 8.
    assert estimators.krippendorff_alpha([(2, 0), (0, 2), (1, 1), (2, 1)]) == pytest.approx(1 - 4 / 5)
    assert estimators.krippendorff_alpha([(2, 0), (0, 3)]) == 1
    assert estimators.krippendorff_alpha([(0, 2), (0, 2)]) is None
