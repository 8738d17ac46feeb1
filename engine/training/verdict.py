"""Models and their reports in words and tables, for the command line and the window alike. Importing this is cheap."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.diffusion.calibration import LEVELS, Calibration, Group, Score
from engine.diffusion.header import ModelInfo
from engine.physics.ranges import Ranges
from engine.training.recipe import Recipe

QUANTITIES = ("frequency", "damping")
# Median errors within this factor of each other are within the scatter of a few hundred cuts.
SAME_WITHIN = 1.1

Table = tuple[tuple[str, ...], list[tuple[str, ...]]]


@dataclass(frozen=True)
class Report:
    """A model's marks, and the shipped model's on the same examples."""

    model: Calibration
    shipped: Calibration | None

    @property
    def legend(self) -> str:
        text = "In per cent, for single windows. Errors are medians, and 'covered' is by the 90 % intervals."
        return text + (" The shipped model's figures are in brackets." if self.shipped else "")

    def verdict(self) -> str:
        overall = self.model.overall
        covered = " and ".join(f"{100 * overall.scores[key].coverage_90:.0f} % for {key}" for key in QUANTITIES)
        sentences = [f"Its 90 % intervals held the truth in {covered}, on {overall.examples:,} held-back examples."]
        if self.shipped:
            changes = (_change(key, overall.scores[key], self.shipped.overall.scores[key]) for key in QUANTITIES)
            sentences.append(f"Beside the shipped model, {' and '.join(changes)}.")
            sentences.append(self._recommendation(self.shipped))
        for who, marks in (("This model", self.model), ("The shipped model", self.shipped)):
            if marks and marks.unfamiliar > 0.05:
                sentences.append(f"{who} finds {100 * marks.unfamiliar:.0f} % of them unlike its training.")
        return " ".join(sentences)

    def _recommendation(self, shipped: Calibration) -> str:
        ratios = [_ratio(self.model.overall.scores[key], shipped.overall.scores[key]) for key in QUANTITIES]
        if shipped.problems and not self.model.problems:
            return "Use this one: the shipped model's intervals are not reliable on these cuts."
        if self.model.problems or max(ratios) > SAME_WITHIN:
            return "Keep the shipped model, or train on more cuts."
        return "Use this one for such cuts." if min(ratios) < 1 / SAME_WITHIN else "Either will do."

    def regime_table(self) -> Table:
        shipped = {group.name: group for group in self.shipped.groups} if self.shipped else {}
        header = (
            "Cuts",
            "Examples",
            *(f"{key.capitalize()}\n{what}" for key in QUANTITIES for what in ("error", "covered")),
        )
        rows = []
        for group in self.model.groups:
            pair = group, shipped.get(group.name)
            cells = (_cell(pair, key, text) for key in QUANTITIES for text in (_error_text, _coverage_text))
            rows.append((group.name, f"{group.examples:,}", *cells))
        return header, rows

    def level_table(self) -> Table:
        pair = self.model.overall, self.shipped.overall if self.shipped else None
        texts: dict[str, Callable[[Score], str]] = {
            "Median error": _error_text,
            "90th percentile of error": lambda score: _percent(score.p90_error),
            "Median width of the 90 % interval": lambda score: _percent(score.median_width),
        }
        for level in LEVELS:
            texts[f"Inside the {100 * level:.0f} % interval"] = _coverage_at(level)
        rows = [(name, *(_cell(pair, key, text) for key in QUANTITIES)) for name, text in texts.items()]
        return ("All cuts", *map(str.capitalize, QUANTITIES)), rows


def describe_ranges(ranges: Ranges) -> str:
    def span(values: tuple[float, ...]) -> str:
        return " to ".join(dict.fromkeys(f"{float(f'{value:.2g}'):,g}" for value in (min(values), max(values))))

    return (
        f"Walls with a first mode of {span(ranges.first_mode_hz)} Hz, {span(ranges.flutes)} flutes at "
        f"{span(ranges.spindle_rpm)} rpm, sensed by {' or '.join(sorted(set(ranges.sensors)))}."
    )


def describe_model(info: ModelInfo) -> str:
    """What it was trained on, then how."""
    settings, shape = info.settings, info.settings.architecture
    how = (
        f"{info.examples:,} examples, {settings.steps:,} steps, {shape.prediction} prediction, {settings.loss} loss, "
        f"{shape.schedule} schedule of {shape.diffusion_steps}, width {shape.width}, depth {shape.depth}. "
        f"Validation bound {info.bound:.2f} nats. Hash {info.hash[:12]}."
    )
    try:
        recipe = Recipe.model_validate(info.recipe)
    except ValueError:
        return how
    start = f"Started from the model '{recipe.base}'." if recipe.base else "Trained from scratch."
    noise = f" Background from {', '.join(cut.path.name for cut in recipe.air_cuts)}." if recipe.air_cuts else ""
    return f"{describe_ranges(recipe.ranges)} {start}{noise}\n{how}"


def _cell(pair: tuple[Group, Group | None], quantity: str, text: Callable[[Score], str]) -> str:
    own, shipped = pair
    return text(own.scores[quantity]) + (f" ({text(shipped.scores[quantity])})" if shipped else "")


def _percent(share: float) -> str:
    return f"{100 * share:.0f}" if share >= 0.1 else f"{100 * share:#.2g}"


def _error_text(score: Score) -> str:
    return _percent(score.median_error)


def _coverage_at(level: float) -> Callable[[Score], str]:
    return lambda score: f"{100 * score.coverage[LEVELS.index(level)]:.0f}"


_coverage_text = _coverage_at(0.9)


def _ratio(own: Score, shipped: Score) -> float:
    return max(own.median_error, 1e-12) / max(shipped.median_error, 1e-12)


def _change(quantity: str, own: Score, shipped: Score) -> str:
    ratio = _ratio(own, shipped)
    if ratio > SAME_WITHIN:
        return f"its {quantity} error is {ratio:.1f} times as large"
    if ratio < 1 / SAME_WITHIN:
        return f"its {quantity} error is {100 * (1 - ratio):.0f} % smaller"
    return f"its {quantity} error is about the same"
