"""The gate's answer, as text, JSON, JUnit XML and Markdown."""

import json
from dataclasses import asdict, dataclass, field
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from clickvar.common.counting import counted
from clickvar.common.wording import one_line, p_value, score, signed
from clickvar.gate.findings import Finding, Move
from clickvar.gate.pairing import BrokenJob
from clickvar.gate.retries import RetriedJob
from clickvar.gate.thresholds import FIGURES
from clickvar.report.table import Table, markdown_text
from clickvar_contract.wording import listed

FORMAT_VERSION = 1
_MOST_LISTED = 30
_MOST_DETAILS = 4


@dataclass(frozen=True)
class GateResult:
    """`scope` says what was compared. With a `reason`, nothing could be."""

    scope: str = ""
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reason: str | None = None
    retried: list[RetriedJob] = field(default_factory=list)

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.outcome == "fail"]

    @property
    def status(self) -> str:
        return "incomparable" if self.reason else "regression" if self.failures else "pass"

    def text(self) -> str:
        sections = [[self._headline, *map(one_line, self.notes)]]
        for title, lines in self._remarks():
            sections.append([f"{title}:", *(f"  {line}" for line in lines)])
        for table in self._tables():
            sections.append([one_line(table.title), table.cells.to_string(index=False)])
        return "\n\n".join("\n".join(section) for section in sections) + "\n"

    def markdown(self) -> str:
        parts = ["## clickvar check", *map(markdown_text, [self._headline, *self.notes])]
        for title, lines in self._remarks():
            parts += [f"### {title}", "\n".join(f"- {markdown_text(line)}" for line in lines)]
        return "\n\n".join([*parts, *(table.markdown().strip() for table in self._tables())]) + "\n"

    def json(self) -> str:
        fields = {"format_version": FORMAT_VERSION, "status": self.status, **asdict(self)}
        for finding in fields["findings"]:
            finding["change"] = finding["run"] - finding["baseline"]
        return json.dumps(fields, indent=1, allow_nan=False) + "\n"

    def junit(self) -> str:
        counts = {
            "tests": str((len(self.findings) or 1) + bool(self.retried)),
            "failures": str(len(self.failures)),
            "errors": str(int(bool(self.reason))),
        }
        root = Element("testsuites", counts)
        suite = SubElement(root, "testsuite", counts, name="clickvar check")
        if self.reason:
            test = SubElement(suite, "testcase", classname="clickvar", name="comparable")
            SubElement(test, "error", message=self._headline).text = self._headline
        for finding in self.findings:
            name = f"{finding.strategy} {finding.metric} {finding.rule}"
            test = SubElement(suite, "testcase", classname=one_line(finding.model), name=name)
            details = "\n".join([_sentence(finding), *_details(finding)])
            if finding.outcome == "fail":
                SubElement(test, "failure", message=_sentence(finding)).text = details
            else:
                SubElement(test, "system-out").text = details
        if self.retried:
            name = self._retries_title  # CI services show a passed test's name, and little else
            test = SubElement(suite, "testcase", classname="clickvar", name=name)
            SubElement(test, "system-out").text = "\n".join(map(_retried, self.retried))
        if self.notes:
            SubElement(suite, "system-out").text = "\n".join(map(one_line, self.notes))
        indent(root)
        return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'

    @property
    def _headline(self) -> str:
        checks = f"of {len(self.findings)} checks failed {self.scope}."
        headlines = {
            "incomparable": f"NOT COMPARED: {self.reason}",
            "regression": f"REGRESSION: {len(self.failures)} {checks}",
            "pass": f"PASS: none {checks}",
        }
        return one_line(headlines[self.status])

    @property
    def _retries_title(self) -> str:
        return f"{counted(len(self.retried), 'job')} succeeded only after a retry"

    def _remarks(self) -> list[tuple[str, list[str]]]:
        titles = {"fail": "Failed", "inconclusive": "Beyond the margin, but perhaps by chance"}
        remarks = {}
        for outcome, title in titles.items():
            chosen = [finding for finding in self.findings if finding.outcome == outcome]
            chosen.sort(key=lambda finding: finding.rule == "margin")
            remarks[title] = [f"{_sentence(each)} {_first_details(each)}" for each in chosen]
        sections = [(title, _cut(lines, _MOST_LISTED)) for title, lines in remarks.items()]
        retried = _cut([*map(_retried, self.retried)], _MOST_DETAILS)
        sections.append((self._retries_title, retried))
        return [(title, lines) for title, lines in sections if lines]

    def _tables(self) -> list[Table]:
        cells: dict[str, dict[str, dict[str, str]]] = {}
        for each in self.findings:
            if each.rule == "margin":
                strategies = cells.setdefault(each.model, {})
                row = strategies.setdefault(each.strategy, {"strategy": each.strategy})
                row[FIGURES[each.metric]] = (
                    f"{score(each.run)} ({signed(each.run - each.baseline)})"
                )
        caption = f"The run's figures {self.scope}, and their change from the baseline."
        frames = {model: pd.DataFrame(list(rows.values())) for model, rows in cells.items()}
        return [Table(model, caption, frame, frame, []) for model, frame in frames.items()]


def _cut(lines: list[str], most: int) -> list[str]:
    rest = len(lines) - most
    return [*lines[:most], f"{rest:,} more; --json lists them."] if rest > 0 else lines


def _sentence(finding: Finding) -> str:
    if finding.rule == "status":
        jobs = counted(len(finding.jobs), "job")
        return one_line(f"{finding.model}: {jobs} that ran in the baseline failed in this run.")
    figure, bound = FIGURES[finding.metric], f"{finding.bound:.3g}"
    change = _change(finding.baseline, finding.run)
    test = "" if finding.p is None else f"; adjusted p {p_value(finding.p)}"
    sentences = {
        "margin": f"{figure} {change}; margin {bound}{test}",
        "case": f"one {_noun(finding)}'s {figure} {change}; margin {bound}{test}",
        "limit": f"{figure} {change}; limit {bound}",
    }
    return one_line(f"{finding.model}, {finding.strategy}: {sentences[finding.rule]}.")


def _details(finding: Finding) -> list[str]:
    return [*map(_broken, finding.jobs)] or [*map(_moved, finding.cases)]


def _first_details(finding: Finding) -> str:
    what = "Jobs" if finding.jobs else f"{_noun(finding).capitalize()}s"
    return f"{what}: {listed(_details(finding), _MOST_DETAILS)}."


def _noun(finding: Finding) -> str:
    return "target" if any(move.target for move in finding.cases) else "case"


def _where(one: BrokenJob | RetriedJob | Move) -> str:
    return f"{one.case} {one.target}" if one.target else one.case


def _broken(job: BrokenJob) -> str:
    return one_line(f"{_where(job)} {job.strategy} seed {job.seed} ({job.status})")


def _retried(job: RetriedJob) -> str:
    attempts = counted(job.retries, "failed attempt")
    return one_line(f"{job.model}: {_where(job)} {job.strategy} seed {job.seed} ({attempts})")


def _moved(move: Move) -> str:
    return one_line(f"{_where(move)} {_change(move.baseline, move.run)}")


def _change(before: float, after: float) -> str:
    return f"{score(before)} → {score(after)} ({signed(after - before)})"
