import pytest

from clickvar.analysis.study import Study
from clickvar.report.tables import all_tables, write_tables


@pytest.fixture(scope="module")
def tables(study):
    return all_tables(study)


def paper_cell(run, strategy, metric):
    rows = run.results().query("model == 'strong' and strategy == @strategy")
    seeds = rows.pivot(index="case", columns="seed", values=metric).to_numpy().mean(axis=0)
    return f"{seeds.mean():.3f} ± {seeds.std(ddof=1):.3f}"


@pytest.mark.parametrize("metric", ["dice", "nsd"])
def test_the_papers_tables(tables, paper_run, metric):
    by_clicks = tables[f"region-by-clicks-{metric}"]["strong"].cells.set_index("Region")
    assert by_clicks.columns.tolist() == ["1", "5", "10", "20", "100"]
    assert by_clicks.loc["margin", "20"] == paper_cell(paper_run, "margin-20", metric)
    mixed = tables[f"initial-by-cumulative-{metric}"]["strong"].cells.set_index("Initial")
    assert mixed.shape == (4, 4)
    assert mixed.loc["center", "boundary"] == paper_cell(paper_run, "center-1+boundary-4", metric)
    assert mixed.loc["whole", "whole"] == by_clicks.loc["whole", "5"]


def test_failures_are_listed_with_their_cause(tables):
    assert list(tables["failures"]) == ["weak"]
    row = tables["failures"]["weak"].cells.iloc[0].tolist()
    assert row == ["crash", "exit status 1", "a, whole-1, seed 0", str(6 * 32), "6"]


def test_no_table_of_an_earlier_report_is_left(study, tables, small_run, tmp_path):
    write_tables(study, tables, tmp_path)
    assert len(list(tmp_path.glob("initial-by-cumulative-dice.*"))) == 3
    small = Study([small_run])
    write_tables(small, all_tables(small), tmp_path)
    assert not list(tmp_path.glob("initial-*"))
