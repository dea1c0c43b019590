"""An evaluation on the screen."""

import shlex
from collections.abc import Callable, Sequence

from kbshell.errors import counted, significant
from kbshell.scoring.figures import Classification, Estimation, Figures
from kbshell.scoring.intervals import Confidence
from kbshell.shell.screen import Screen, Styled

MOST_MATRIX_CLASSES = 10  # past that, a matrix no longer fits a screen
MOST_SIDE_BY_SIDE = 4  # groups


def show_evaluation(screen: Screen, result: Classification | Estimation) -> None:
    size = (
        result.size and f", by {counted(result.size[0], 'rule')} with {counted(result.size[1], 'condition')}"
    )
    screen.say(Styled(result.goal, "heading"), f" in {counted(result.rows, 'row')}", size or "")
    if result.weighting:
        screen.say(result.weighting)
    if isinstance(result, Estimation):
        _show_errors(screen, result)
    else:
        for show in (
            _show_summary,
            _show_policy,
            _show_confusion,
            _show_classes,
            _show_calibration,
            _show_cutoffs,
        ):
            show(screen, result)
    _show_groups(screen, result)


def _headline(
    result: Figures, name: str, title: str, spell: Callable[[float | None], str], remark: str = ""
) -> tuple[object, ...]:
    ends = result.intervals.get(name)
    return (
        title,
        spell(getattr(result, name)),
        _aside(f"{spell(ends[0])} to {spell(ends[1])}" if ends else ""),
        _aside(remark),
    )


def _show_policy(screen: Screen, result: Classification) -> None:
    if policy := result.policy:
        rows = [
            (
                f"right where they spoke, in {counted(policy['rows'], 'row')}",
                _confidence(policy["accuracy"], _share),
            ),
            ("the weighted rules alone, in those rows", _confidence(policy["accuracy_by_risk"], _share)),
            ("right in the other rows", _confidence(policy["accuracy_elsewhere"], _share)),
        ]
        _section(screen, "Hard rules", ["", ""], rows, "ll")
        screen.say(_aside("Log loss, AUC, calibration and cut-offs are of the weighted rules alone."))


def _show_groups(screen: Screen, result: Figures) -> None:
    groups = sorted(result.groups.items(), key=lambda entry: not entry[1].is_reference)
    for start in range(1, max(len(groups), 2) if groups else 0, MOST_SIDE_BY_SIDE - 1):
        names, shown = zip(*(groups[0], *groups[start : start + MOST_SIDE_BY_SIDE - 1]))
        rows = [["rows", *(f"{group.rows:,}" for group in shown)]]
        for key in shown[0].figures:
            spell = _share if isinstance(result, Classification) or key == "undecided" else _amount
            if key == "undecided" and not result.undecided:
                continue
            title = key.replace("_", " ", 1 if key.startswith("decided") else -1)
            rows.append([title, *(_confidence(group.figures[key], spell) for group in shown)])
            if any(group.ratios.get(key) for group in shown):
                rows.append(
                    ["  ratio", "", *(_confidence(group.ratios[key], "{:.2f}".format) for group in shown[1:])]
                )
        _section(screen, f"By {result.by}, with 95% intervals", ["", *names], rows, "l")
    unit = (
        f"log-odds of {result.goal} = {result.positive}"
        if isinstance(result, Classification)
        else result.goal
    )
    for name, group in groups:
        title = f"The rules that set {result.by} = {name} apart from {groups[0][0]}, in mean {unit}"
        _section(screen, title, ["", ""], [(f"{each.gap:+,.3g}", each.rule) for each in group.rules], "rl")


def _confidence(figure: Confidence | None, spell: Callable[[float], str]) -> str:
    return "–" if figure is None else "{} ({} to {})".format(*map(spell, figure))


def _amount(number: float | None) -> str:
    return "–" if number is None else significant(number, 6)


def _show_errors(screen: Screen, result: Estimation) -> None:
    figures = {
        "mean_absolute_error": (
            "mean absolute error",
            _amount,
            f"always the median: {_amount(result.baseline)}",
        ),
        "root_mean_square_error": ("root mean square error", _amount, ""),
        "r2": ("R²", _figure, ""),
        "coverage": ("within the base's interval", _share, ""),
    }
    rows = [
        _headline(result, name, *each) for name, each in figures.items() if getattr(result, name) is not None
    ]
    if result.undecided:
        rows.append(("no number", f"{result.undecided:,}", "", _aside("left out of the errors")))
    _section(screen, "", ["", "", "95% interval", ""], rows, "lrrl")


def _show_summary(screen: Screen, result: Classification) -> None:
    is_mean = sum(each.auc is not None for each in result.classes.values()) > 2
    rows = [
        _headline(
            result, "accuracy", "accuracy", _share, f"always the commonest class: {_share(result.baseline)}"
        ),
        _headline(result, "log_loss", "log loss", _figure),
        _headline(result, "auc", "AUC", _figure, "mean over the classes" * is_mean),
        *(_headline(result, name.lower(), name, _figure) for name in ("Gini", "KS") if result.ks is not None),
        _headline(result, "calibration_error", "calibration error", _figure),
    ]
    if result.cost is not None:
        rows.append(("cost a row", f"{result.cost:.3g}", "", ""))
    if result.undecided:
        remarks = [f"{result.referred:,} referred"] * bool(result.referred) + ["counted as wrong"]
        if decided := sum(sum(counts[:-1]) for counts in result.confusion):
            remarks.append(f"of the rest, {_share(result.accuracy * result.rows / decided)} are right")
        rows.append(("no decision", f"{result.undecided:,}", "", _aside("; ".join(remarks))))
    _section(screen, "", ["", "", "95% interval", ""], rows, "lrrl")


def _show_confusion(screen: Screen, result: Classification) -> None:
    names = [*map(str, result.classes), *["(none)"] * bool(result.undecided)]
    if len(result.classes) > MOST_MATRIX_CLASSES:
        cells = (
            (true, decided, round(count))
            for true, counts in zip(names, result.confusion)
            for decided, count in zip(names, counts)
        )
        worst = sorted((cell for cell in cells if cell[2] and cell[0] != cell[1]), key=lambda cell: -cell[2])
        _section(screen, "Commonest mistakes", ["true", "decided", "rows"], worst[:10], "llr")
        return
    rows = [
        [name, *(_count(count, column == row) for column, count in enumerate(counts[: len(names)]))]
        for row, (name, counts) in enumerate(zip(names, result.confusion))
    ]
    _section(screen, "Confusion", ["true \\ decided", *names], rows, "l")


def _show_classes(screen: Screen, result: Classification) -> None:
    rows = [
        (
            value,
            f"{each.rows:,.0f}",
            _share(each.precision),
            _share(each.recall),
            _figure(each.f1),
            _figure(each.auc),
        )
        for value, each in result.classes.items()
    ]
    _section(screen, "Classes", ["class", "rows", "precision", "recall", "F1", "AUC"], rows, "l")


def _show_calibration(screen: Screen, result: Classification) -> None:
    rows = [
        [f"{each.low:.3f}–{each.high:.3f}", f"{each.rows:,.0f}", _share(each.belief), _share(each.observed)]
        for each in reversed(result.calibration)
    ]
    for row, decile in zip(rows, result.lift):
        row += [f"{decile.lift:.2f}", _share(decile.caught)]
    headers = ["belief", "rows", "expected", "observed", *["lift", "caught so far"] * bool(result.lift)]
    subject = "the likeliest class" if result.positive is None else f"{result.goal} = {result.positive}"
    _section(screen, f"Calibration of {subject}, by decile", headers, rows, "l")


def _show_cutoffs(screen: Screen, result: Classification) -> None:
    if not result.cutoffs:
        return
    headers = ["above", "flagged", "caught", "missed", "false alarms", "precision", "recall", "accuracy"]
    rows = [
        (each.cutoff, *(f"{n:,.0f}" for n in each[1:5]), *map(_share, each[5:])) for each in result.cutoffs
    ]
    _section(screen, f"Cut-offs for {result.goal} = {result.positive}", headers, rows, "l")
    screen.say(_aside(f"To keep one: --cutoff {shlex.quote(f'{result.positive}=BELIEF')} --save"))


def _section(
    screen: Screen, title: str, headers: list[str], rows: Sequence[Sequence[object]], align: str
) -> None:
    """A table under its title. Below headers, the columns that `align` does not reach are figures."""
    if rows:
        screen.say()
        if title:
            screen.say(Styled(title, "heading"))
        screen.table(headers, rows, align.ljust(len(headers), "r" if any(headers) else "l"))


def _count(count: float, right: bool) -> Styled:
    return Styled(f"{count:,.0f}", "dim" if not count else "good" if right else "bad")


def _aside(text: str) -> Styled:
    return Styled(text, "dim")


def _share(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _figure(figure: float | None) -> str:
    return "–" if figure is None else f"{figure:.3f}"
