"""Claims, and the rules that turn an interval and a margin into a verdict."""

import csv
import io
import math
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


def judged(
    estimate: Interval,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    within: float | None = None,
    target: float = 0,
) -> tuple[str, Verdict]:
    """What a test expects, in words, and its verdict on an estimate.

    It holds if the whole interval is in the range allowed, and fails if none of it is.
    """
    match at_least, at_most, within:
        case float() | int() as low, None, None:
            high, expected = math.inf, f"≥ {low:.3g}"
        case None, float() | int() as high, None:
            low, expected = -math.inf, f"≤ {high:.3g}"
        case None, None, float() | int() as margin:
            low, high, expected = target - margin, target + margin, f"{target:.3g} ± {margin:g}"
        case _:
            raise TypeError("a claim needs a number for one of at_least, at_most and within")
    # Comparisons with NaN are false, so an interval without ends is inconclusive.
    if low <= estimate.low and estimate.high <= high:
        return expected, "holds"
    return expected, "fails" if estimate.high < low or high < estimate.low else "inconclusive"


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


def answer(*claims: Claim) -> str:
    """The plain answer to a question that these claims test."""
    verdicts = {claim.verdict for claim in claims}
    if {"holds", "fails"} <= verdicts:
        return "In part"
    return "Not settled" if "inconclusive" in verdicts else "Yes" if "holds" in verdicts else "No"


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
