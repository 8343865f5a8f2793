"""One line of the table."""

from dataclasses import dataclass
from statistics import median


def medians(measure, runs):
    """Each value's median over several runs of `measure`, which gives a tuple."""
    return [median(values) for values in zip(*(measure() for _ in range(runs)))]


def shown(value, unit):
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:.3g} {unit}" if value < 1000 else f"{value:,.0f} {unit}"


@dataclass
class Figure:
    """Less is better. The target is a `ratio` of the peer's value to ours, a `limit`, or both."""

    work: str
    ours: float
    peer: str = ""
    theirs: float = 0
    ratio: float = 0
    limit: float = 0
    unit: str = "s"

    HEADINGS = ["Work", "Briefdeck", "Peer", "Ratio", "Target", "Met"]

    def cells(self):
        ratio = self.theirs / self.ours
        targets = [(f"{self.ratio:.2g}×", ratio >= self.ratio)] if self.ratio else []
        if self.limit:
            targets.append((f"under {shown(self.limit, self.unit)}", self.ours < self.limit))
        return [
            self.work,
            shown(self.ours, self.unit),
            self.peer and f"{self.peer} {shown(self.theirs, self.unit)}",
            self.peer and f"{ratio:.3g}×",
            ", ".join(target for target, _ in targets),
            ("yes" if all(met for _, met in targets) else "**no**") if targets else "",
        ]


@dataclass
class Growth:
    """One job at its usual size and at ten times that."""

    work: str
    usual: float
    tenfold: float
    unit: str = "s"

    HEADINGS = ["Work", "Usual", "Tenfold", "Growth"]

    def cells(self):
        values = [shown(value, self.unit) for value in (self.usual, self.tenfold)]
        return [self.work, *values, f"{self.tenfold / self.usual:.1f}×"]
