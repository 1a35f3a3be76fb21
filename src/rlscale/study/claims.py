"""Claims, and the rules that turn an interval and a margin into a verdict."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from rlscale.study.intervals import Interval
from rlscale.study.text import markdown_table

Verdict = Literal["holds", "fails", "inconclusive"]
VERDICTS = ("holds", "fails", "inconclusive")


def _between(interval: Interval, low: float, high: float) -> Verdict:
    # Comparisons with NaN are false, so an interval without ends is inconclusive.
    if low <= interval.low and interval.high <= high:
        return "holds"
    return "fails" if interval.high < low or high < interval.low else "inconclusive"


def within(interval: Interval, target: float, margin: float) -> Verdict:
    """Holds if the whole interval is within `margin` of `target`, and fails if none of it is."""
    return _between(interval, target - margin, target + margin)


def at_most(interval: Interval, limit: float) -> Verdict:
    """Holds if the whole interval is at most `limit`, and fails if all of it is above."""
    return _between(interval, float("-inf"), limit)


def at_least(interval: Interval, limit: float) -> Verdict:
    """Holds if the whole interval is at least `limit`, and fails if all of it is below."""
    return _between(interval, limit, float("inf"))


@dataclass(frozen=True)
class Claim:
    """One row of claims.csv."""

    id: str
    claim: str
    source: str
    expected: str
    measured: float
    low: float
    high: float
    verdict: str
    notebook: str
    ours: bool

    @property
    def estimate(self) -> Interval:
        return Interval(self.measured, self.low, self.high)


def write_claims(claims: Iterable[Claim], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(field.name for field in fields(Claim))
        for claim in claims:
            writer.writerow(f"{x:.6g}" if isinstance(x, float) else x for x in astuple(claim))


def parse_claims(text: str) -> list[Claim]:
    rows = csv.DictReader(io.StringIO(text))
    try:
        return TypeAdapter(list[Claim]).validate_python(list(rows))
    except ValidationError as failure:
        row, column = failure.errors()[0]["loc"][:2]
        raise ValueError(f"claim {int(row) + 1} of the table has no valid {column}") from None


def claims_table(claims: Iterable[Claim]) -> str:
    """The claims as a Markdown table."""
    rows = []
    for claim in claims:
        unmarked = claim.ours and not re.search(r"\bours?\b", claim.source, re.IGNORECASE)
        source = claim.source + (", ours" if unmarked else "")
        measured = f"{claim.estimate:.3g}".replace(" to ", "&nbsp;to&nbsp;")
        rows.append((claim.claim, source, claim.expected, measured, f"**{claim.verdict}**"))
    return markdown_table(("Claim", "Source", "Expected", "Measured", "Verdict"), rows)
