from benchmarks.plume.metec import Week, incidents_in
from benchmarks.plume.scoring import score


def test_the_metered_releases_at_metec_are_found_named_and_sized(data_dir):
    week = Week(data_dir / "metec-wind", listed=True)
    until_ms = week.releases[-1].end + 3_600_000
    batches = (batch[batch.times < until_ms] for batch in week.readings())
    result = score(week.releases, incidents_in(batches, week.inventory))
    assert (result.releases, result.named) == (9, 9)
    assert result.whole >= 8
    assert min(result.within_2x, result.in_interval) >= 7
    assert result.width <= 6
    assert 0.8 <= result.mass_ratio <= 1.25
