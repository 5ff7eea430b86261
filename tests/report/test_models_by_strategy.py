from clickvar.analysis.study import Study
from clickvar.report.models_by_strategy import models_by_strategy
from report.parts import part


def test_each_strategy_has_its_means_and_the_best_is_bold(study, paper_run):
    means = paper_run.results().groupby(["model", "strategy"])["nsd"].mean()
    tables = [table for kind, _, table in models_by_strategy(study) if kind.endswith("nsd")]
    assert [name for one in tables for name in one.cells.columns[1:]] == study.shared_strategies
    for table in tables[1:]:
        for name in table.cells.columns[1:]:
            best, worst = (f"{means[model, name]:.3f}" for model in ("strong", "weak"))
            assert table.cells[name].tolist() == [best, worst]
            assert f"**{best}**" in table.markdown()
            assert rf"\textbf{{{best}}}" in table.latex()
        assert {row for row, _ in table.bold} == {0}


def test_a_model_that_keeps_state_is_never_the_best(paper_run, changed):
    study = Study([changed(paper_run, {"models.strong.audit.verdict": "stateful"})])
    assert not any(table.bold for _, _, table in models_by_strategy(study))


def test_the_caption_tells_of_columns_with_fewer_patients(paper_run):
    runs = [
        part(paper_run, "abcdef", "strategy == 'whole-1'"),
        part(paper_run, "ab", "strategy == 'whole-5' and model == 'strong'"),
    ]
    _, _, table = next(models_by_strategy(Study(runs)))
    assert "2 to 6 patients" in table.caption
    assert "A dash means" in table.caption
