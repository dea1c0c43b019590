"""Seeded random knowledge bases and answers, for property tests."""

from datetime import date, timedelta

VALUES = ["u", "v", "w"]
INPUTS = {
    "p": "",
    "q": "",
    "r": "",
    "a": "one of",
    "b": "one of",
    "s": "any of",
    "x": "number",
    "y": "number",
}


def random_base(rng, names=6, policies=False, notes=False):
    """The statements of an acyclic base that uses every form of condition and conclusion."""
    kinds = dict(INPUTS)
    statements = [f"ask {name}{_domain(kind)}." for name, kind in kinds.items()]
    statements += ["prior p 0.2.", "prior a = u 0.6."]
    for index in range(names):
        name, kind = f"c{index}", rng.choice(["", "", "one of"])
        role = "goal" if index >= names - 2 else "define"
        policy = rng.choice(_POLICIES[kind]) if policies and role == "goal" else ""
        statements.append(f"{role} {name}{_domain(kind)}{policy}.")
        statements += _rules(rng, name, kind, kinds, _NOTES if notes else _NOTES[:4])
        kinds[name] = kind
    return statements


_NOTES = ["", "", "", " [priority 1]", " [threshold 0.33]", " [context]"]
_POLICIES = {
    "": ["", " [cutoff 0.3]", " [cost true 3]", " [refer 0.35..0.7]"],
    "one of": ["", " [cutoff u 0.25]", " [cost v 3]", " [cutoff w 0.3, refer 0.22..0.41]"],
}


def _domain(kind):
    return {"": "", "number": ": number"}.get(kind, f": {kind} {', '.join(VALUES)}")


def _rules(rng, name, kind, kinds, notes):
    style = rng.choice(["logical", "weighted", "weighted", "mixed"])

    def conclusion():
        target = f"{name} = {rng.choice(VALUES)}" if kind else name
        weights = [
            f" ({rng.randint(3, 97) / 100})",
            f" (ls {rng.choice([0.2, 3, 9])}, ln {rng.choice([0.3, 1, 2])})",
        ]
        if style == "logical":
            return target
        return (
            rng.choice(["", "", "not "])
            + target
            + rng.choice(weights + ["", "", " (1)"] * (style == "mixed"))
        )

    rules = [
        f"if {_condition(rng, kinds, 2)} then {conclusion()}{rng.choice(notes)}."
        for _ in range(rng.randint(1, 4))
    ]
    extras = [f"otherwise {conclusion()}.", f"prior {name}{' = v' * bool(kind)} 0.15."]
    extras += [f"always {conclusion()}."] * (style == "weighted")
    return rules + [extra for extra in extras if rng.random() < 0.25]


def _condition(rng, kinds, depth):
    shape = rng.choice(["atom", "atom", "not", "and", "and", "or", "at least"]) if depth else "atom"
    if shape == "atom":
        return _atom(rng, kinds)
    parts = [f"({_condition(rng, kinds, depth - 1)})" for _ in range(rng.randint(2, 3))]
    if shape == "not":
        return f"not {parts[0]}"
    return f"at least 2 of ({', '.join(parts)})" if shape == "at least" else f" {shape} ".join(parts)


def _atom(rng, kinds):
    name = rng.choice([*kinds, *list(kinds)[len(INPUTS) :]])
    if name in INPUTS and rng.random() < 0.08:
        return f"{name} is unknown"
    if kinds[name] == "number":
        tests = [f"{operator} {rng.randint(1, 3)}" for operator in ("<", "<=", ">", ">=", "=", "!=")]
        return f"{name} {rng.choice([*tests, 'in 1..2', '> y', '= x'])}"
    value, pair = rng.choice(VALUES), ", ".join(rng.sample(VALUES, 2))
    return (
        rng.choice([f"{name} = {value}", f"{name} != {value}", f"{name} in {{{pair}}}"])
        if kinds[name]
        else name
    )


def random_answer(rng, kind, graded=True):
    if rng.random() < 0.15:
        return None
    if kind == "number":
        return rng.randint(0, 4)
    if kind == "any of":
        return rng.sample(VALUES, rng.randint(0, 3))
    if graded and rng.random() < 0.3:
        return dict(zip(VALUES, rng.sample([0.7, 0.25, 0.05], 3))) if kind else rng.randint(1, 99) / 100
    return rng.choice(VALUES) if kind else rng.random() < 0.5


def random_answers(rng, graded=True):
    return {name: random_answer(rng, kind, graded) for name, kind in INPUTS.items()}


# Bases that also have numbers, dates, defaults, conditional questions and what the learner writes

POLICY_INPUTS = INPUTS | {"born": "date", "today": "date"}
_NOTES_OF_INPUTS = {
    "p": "default true",
    "q": "when r",
    "a": "default v",
    "b": "when x > 1 or r",
    "y": "default 1",
}


def random_policy(rng, names=7):
    """An acyclic base in which goals read goals, and numbers and propositions each other."""
    kinds, statements = dict(INPUTS), ["ask born: date.", "let age = years(born, today)."]
    for name, kind in INPUTS.items():
        chances = [_NOTES_OF_INPUTS.get(name), "when p" if name == "y" else None]
        notes = [note for note in chances if note and rng.random() < 0.25]
        notes += ["required"] * (name in "qs" and rng.random() < 0.1)
        bounds = " in 0..4" * (kind == "number" and rng.random() < 0.6)
        statements.append(f"ask {name}{_domain(kind)}{bounds}{_bracketed(notes)}.")
    for index in range(names):
        name, kind = f"c{index}", rng.choice(["", "", "one of", "number", "number"])
        is_goal = index >= names - 2 or rng.random() < 0.3
        policy = rng.choice(_POLICIES.get(kind, [""])) if is_goal else ""
        statements.append(f"{'goal' if is_goal else 'define'} {name}{_domain(kind)}{policy}.")
        if kind == "number":
            statements += _numeric_rules(rng, name, kinds)
        else:
            statements += _rules(rng, name, kind, kinds, [*_NOTES, " [priority 2]"])
            statements += _learned_rules(rng, f"{name} = u" if kind else name, kinds)
        kinds[name] = kind
    return statements


def _bracketed(notes):
    return f" [{', '.join(notes)}]" if notes else ""


def _ramp(rng, kinds):
    ramp = rng.choice(["x rises from 1 to 3", "y falls from 4 to 0"])
    return rng.choice([ramp, f"{ramp} and ({_condition(rng, kinds, 1)})"])


def _learned_rules(rng, target, kinds):
    rules = [
        f"if {_ramp(rng, kinds)} then {target} (ls 5, ln 0.3) [doubt 0.9].",
        f"if {_condition(rng, kinds, 1)} then {target} (ls 0.4, ln 1.5) [doubt 0.4].",
        f"if age >= 18 or month(born + 1 months) = 3 then {target} [from 2026-03-01].",
    ]
    return [rule for rule in rules if rng.random() < 0.12]


def _numeric_rules(rng, name, kinds):
    style = rng.choice(["let", "=", "=", "+=", "+=", "= at most", "= at least"])
    if style == "let":
        return [f"let {name} = {_expression(rng, kinds, 2)}."]
    notes = {"=": ["", " [priority 1]", " [priority 2]"], "+=": ["", " [share 0.25]", " [until 2026-02-28]"]}
    rules = [
        f"if {_condition(rng, kinds, 1)} then {name} {style} {_expression(rng, kinds, 1)}"
        f"{rng.choice(['', *notes.get(style, [])])}."
        for _ in range(rng.randint(1, 3))
    ]
    if style == "=" and rng.random() < 0.6:
        rules.append(f"otherwise {name} = {rng.randint(0, 3)}.")
    if style == "+=" and rng.random() < 0.3:
        rules.append(f"if {_ramp(rng, kinds)} then {name} += 2{rng.choice(['', ' [share 0.5]'])}.")
    return rules


def _expression(rng, kinds, depth):
    shape = rng.choice(["leaf", "leaf", "leaf", "+", "-", "*", "min", "max", "if"]) if depth else "leaf"
    if shape == "leaf":
        return str(rng.choice([0, 1, 2, 3, 0.5, *(name for name, kind in kinds.items() if kind == "number")]))
    left, right = (_expression(rng, kinds, depth - 1) for _ in range(2))
    if shape == "if":
        return f"(if {_condition(rng, kinds, 0)} then {left} else {right})"
    return f"{shape}({left}, {right})" if shape.isalpha() else f"({left} {shape} {right})"


def random_policy_answers(rng, graded=True):
    born = date(2008, 2, 29) + timedelta(rng.randint(-1, 1))
    today = date(2026, 2, 27) + timedelta(rng.randint(0, 3))
    return random_answers(rng, graded) | {"born": born if rng.random() < 0.85 else None, "today": today}
