"""One paragraph for a paper's methods, with its references. It states only what the runs did."""

import re
from collections.abc import Iterator
from pathlib import Path

from clickvar.analysis.cases import OVERALL
from clickvar.analysis.notes import all_of, remarks, sentences
from clickvar.analysis.study import Study
from clickvar.analysis.targets import structures_in_words
from clickvar.common.counting import counted
from clickvar.prompts.steps.challenge import Challenge
from clickvar.prompts.steps.recorded import Recorded
from clickvar.prompts.strategies import parse
from clickvar.report.answers import in_words
from clickvar.report.table import latex_text, markdown_text

MARK = "Written by clickvar, and replaced by its next report. Edit a copy."
_BIBLIOGRAPHY = Path(__file__).with_name("assets") / "references.bib"
_MOST_EXPLAINED = 6
_OF_MODELS = {
    "promise": "li2023promise",
    "sam2": "ravi2024sam2",
    "nninteractive": "isensee2025nninteractive",
}

# Text, and the key of the reference that follows it.
Phrase = str | tuple[str, str]


def write_methods(study: Study, out: Path) -> None:
    parts = _data, _prompts, _metrics, _statistics
    phrases = [phrase for part in parts for phrase in part(study)]
    phrases += study.notes + sentences({model: study.conduct[model] for model in study.models})
    markdown = latex = ""
    keys = []
    for phrase in phrases:
        text, key = (phrase, "") if isinstance(phrase, str) else phrase
        space = " " * (not re.match("[.,]( |$)", text))
        markdown += space + markdown_text(f"x{text}")[1:] + f" [@{key}]" * bool(key)
        latex += space + latex_text(text) + rf"~\cite{{{key}}}" * bool(key)
        keys.append(key)
    entries = re.finditer(r"@\w+\{(\w+),.*?\n\}\n", _BIBLIOGRAPHY.read_text("utf-8"), re.DOTALL)
    cited = "\n".join(entry[0] for entry in entries if entry[1] in keys)
    (out / "methods.md").write_text(f"[//]: # ({MARK})\n\n{markdown.strip()}\n", encoding="utf-8")
    latex = "\n".join([r"\begin{sloppypar}", latex.strip(), r"\end{sloppypar}"])
    (out / "methods.tex").write_text(f"% {MARK}\n{latex}\n", encoding="utf-8")
    (out / "methods.bib").write_text(f"% {MARK}\n\n{cited}", encoding="utf-8")


def _data(study: Study) -> Iterator[Phrase]:
    yield "We evaluated"
    for place, model in enumerate(study.models, 1):
        if place > 1:
            yield "and" if place == len(study.models) else ","
        entry = study.entries[model]
        yield model, _OF_MODELS.get(entry.record.model, "")
        yield from (f"({remark.removesuffix('.')})" for remark in remarks(entry))
    versions = [run.manifest.versions.get("clickvar", "") for run in study.runs]
    yield f"with clickvar {all_of(versions)}".strip(), "clickvar"
    yield ", which builds on the protocol of Li et al.", "li2023assessing"
    rows = study.targets
    targets = counted(len(rows[["case", "target"]].drop_duplicates()), "target")
    structures = all_of(structures_in_words([name]) for name in rows["structure"].unique())
    yield (
        f". The data were {study.data_name}: {targets} ({structures}) in "
        f"{counted(rows['case'].nunique(), 'case')} of "
        f"{counted(rows['patient'].nunique(), 'patient')}."
    )
    configs = [run.manifest.config for run in study.runs if run.manifest.format_version > 1]
    sizes = [f"{c['min_piece_mm3']:g}" for c in configs if c.get("pieces") == "separate"]
    if sizes and study.roster.has_pieces:
        yield (
            "Where a structure had several separate pieces, each of at least "
            f"{all_of(sizes, 'or')} cubic millimetres was a target of its own."
        )


def _prompts(study: Study) -> Iterator[Phrase]:
    names = study.targets["strategy"].unique().tolist()
    if len(names) <= _MOST_EXPLAINED:
        named = all_of(f"{name} ({in_words(name)})" for name in names)
    else:
        example = next((name for name in names if "+" in name), names[0])
        named = f"{all_of(names)}. For example, {example} is {in_words(example)}"
    yield f"We prompted with {counted(len(names), 'strategy')}: {named}."
    if any(re.search("center|margin|boundary", name) for name in names):
        kernel = "in 3D" if study.runs[0].manifest.prompts.kernel == "3d" else "in the axial plane"
        yield (
            f"Regions were found by erosion {kernel}: the boundary is a target's outermost voxel, "
            "the margin the next two, and the center the rest."
        )
    if (
        study.results["fallback"]
        .astype("string")
        .fillna("")
        .str.contains("(?:center|margin)>")
        .any()
    ):
        yield "Where a target was too small to have a region, the next one outward was clicked."
    if any(
        re.search("box|lasso", name) and not re.search("@(exact|jitter)", name) for name in names
    ):
        yield "Unless stated, box faces and lassos were moved at random with an SD of 2 mm."
    simulated = [n for n in names if not isinstance(parse(n).steps[0], Recorded | Challenge)]
    if simulated:
        seeds = study.targets.loc[study.targets["strategy"].isin(simulated), "seeds"]
        yield f"Simulated prompts were drawn from the label with {counted(seeds, 'seed')}"
        same = ", and models were compared on the same seeds" * (len(study.models) > 1)
        yield f"for each target and strategy{same}."


def _metrics(study: Study) -> Iterator[Phrase]:
    last = "The last mask of each job" if study.summary["rounds"].max() > 1 else "Each mask"
    yield f"{last} was scored by Dice", "dice1945"
    yield f"and by the normalised surface Dice (NSD) at {study.tolerance_mm:g} mm", "nikolov2021"
    if "hd95_mm" in study.results:
        yield ", and by the 95th-percentile Hausdorff distance"
    failed = int((study.results["status"] != "ok").sum())
    yield "." + f" {failed:,} of {len(study.results):,} jobs failed, and scored 0." * bool(failed)
    yield "Scores were averaged over seeds, then over a case's targets, a patient's cases, and"
    yield "patients."
    if study.summary["within_case_sd"].notna().any():
        yield "The within-case SD is that of one target's Dice over seeds, averaged likewise."


def _statistics(study: Study) -> Iterator[Phrase]:
    if study.ranking["rank"].notna().sum() > len(study.shared_strategies):
        yield "Models were ranked by the mean of their ranks on Dice, NSD and worst-decile Dice."
    if study.summary["patients"].max() < 2:
        return
    yield "The 95% intervals of mean scores are over patients, by"
    methods: dict[str, Phrase] = {
        "wilson": ("an adaptation of Wilson's interval", "wilson1927"),
        "t": "Student's t",
        "bootstrap": ("the BCa bootstrap", "efron1987"),
    }
    yield methods[study.interval]
    if study.interval == "wilson":
        yield "that uses the scores' own variance and allows for misses that the sample lacks"
    yield "."
    if not (len(study.comparisons) or len(study.model_comparisons)):
        return
    yield "Differences were paired by patient, given Student's t intervals, and tested with the"
    yield "two-sided Wilcoxon signed-rank test", "wilcoxon1945"
    families = {
        "each model's planned contrasts of strategies": "planned"
        in set(study.comparisons["family"]),
        "the pairs of models overall": OVERALL in set(study.model_comparisons["strategy"]),
    }
    if corrected := [name for name, is_used in families.items() if is_used]:
        yield ". Holm's correction", "holm1979"
        yield f"was applied for each metric to {' and, separately, to '.join(corrected)}; any other"
        yield "test is uncorrected."
    else:
        yield ", without correction for multiple tests."
