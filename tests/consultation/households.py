"""The family benefit, written a second time in plain Python with decimals, and random households for it."""

from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal


def cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)


def anniversary(day, years):
    """29 February falls on the 28th in other years."""
    try:
        return day.replace(year=day.year + years)
    except ValueError:
        return day.replace(year=day.year + years, day=28)


def age(born, today):
    years = today.year - born.year
    return years - (today < anniversary(born, years))


def after_tax(income):
    if income <= 12000:
        return income
    if income <= 50000:
        return income - (income - 12000) * Decimal("0.2")
    if income <= 125000:
        return income - 7600 - (income - 50000) * Decimal("0.4")
    return income - 37600 - (income - 125000) * Decimal("0.45")


def qualifies(child, today):
    years = age(child["birthday"], today)
    if years < 16:
        return True
    return years < 20 and (child["disabled"] or (child["studying"] and sum(child["pay"].values()) <= 6000))


def weekly_benefit(household):
    today = household["today"]
    covered = household["resident"] or (household["posted"] and today < anniversary(household["left"], 2))
    children = [child for child in household["children"].values() if qualifies(child, today)]
    if not covered or not children or (household["savings"] or 0) > 50000:
        return Decimal(0)
    first, further = ("26.05", "17.25") if today < date(2026, 4, 6) else ("27.05", "17.90")
    total = Decimal(first) + Decimal(further) * (len(children) - 1)
    for child in children:
        total += 35 * child["disabled"]
        if age(child["birthday"], today) < 12:
            total += cents(min(child["childcare"] or 0, 120) * Decimal("0.7"))
    net = after_tax(household["income"])
    if household["partner"]:
        net += after_tax(household["partner_income"])
    else:
        total += Decimal("12.50") + 8 * (age(household["born"], today) < 25)
    return max(Decimal(0), total - cents(max(0, net - 30000) * Decimal("0.15") / 52))


def random_household(draw):
    """Dates and amounts often lie on a boundary of the policy, or just beside it."""
    today = draw.choice(
        [
            date(2026, 4, 5),
            date(2026, 4, 6),
            date(2028, 2, 29),
            date(2025, 1, 1) + timedelta(draw.randrange(1200)),
        ]
    )

    def ago(boundaries, most):
        if draw.random() < 0.4:
            return anniversary(today, -draw.choice(boundaries)) + timedelta(draw.randint(-1, 1))
        return today - timedelta(draw.randrange(most * 365))

    def amount(boundaries, most):
        near = draw.choice(boundaries) * 100 + draw.randint(-1, 1)
        return Decimal(near if draw.random() < 0.3 else draw.randrange(most * 100)) / 100

    def child():
        return {
            "birthday": ago([12, 16, 20], 22),
            "disabled": draw.random() < 0.2,
            "studying": draw.random() < 0.7,
            "pay": {
                shop: amount([3000, 6000], 6000)
                for shop in draw.sample(["bakery", "Café Rex"], draw.randint(0, 2))
            },
            "childcare": draw.choice([None, amount([120], 200)]),
        }

    names = draw.sample(
        ["ann", "Bob", "Zoë", "Mary Jane", "eve", "kit", "lou"], draw.choice([0, 1, 1, 2, 2, 3, 4, 7])
    )
    return {
        "today": today,
        "claimant": "Sam",
        "born": ago([25], 60),
        "partner": draw.random() < 0.5,
        "resident": draw.random() < 0.85,
        "posted": draw.random() < 0.7,
        "left": ago([2], 3),
        "children": {name: child() for name in names},
        "income": amount([12000, 50000, 125000], draw.choice([40000, 60000, 140000])),
        "partner_income": amount([12000, 50000], 30000),
        "savings": draw.choice([None, amount([50000], 55000)]),
    }


def answers_of(household):
    """The household in the flat shape of answers."""
    answers = {name: value for name, value in household.items() if name != "children"}
    answers["child"] = list(household["children"])
    for name, child in household["children"].items():
        answers |= {f"{key}('{name}')": value for key, value in child.items() if key != "pay"}
        answers[f"employer('{name}')"] = list(child["pay"])
        answers |= {f"pay('{name}', '{shop}')": pay for shop, pay in child["pay"].items()}
    return {name: float(value) if isinstance(value, Decimal) else value for name, value in answers.items()}
