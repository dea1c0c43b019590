"""NEST's files of answers. Their weights run from -1 to 1, whatever the range of the base."""

from typing import Any

from kbshell.errors import did_you_mean
from kbshell.exchange.nest.settings import by_id
from kbshell.exchange.xml import Element
from kbshell.model import Kind, Symbol, Theory, Value, as_value


def answers_in(root: Element, theory: Theory) -> dict[str, Any]:
    """The answers, as the beliefs that give each proposition the certainty that NEST's weight does."""
    if root.tag != "answers":
        hint = "Turn a base into a .kb file with `import`." * (root.tag == "base")
        raise root.fault(f"NEST's answers begin with <answers>, not <{root.tag}>.", hint)
    vocabulary, answers = theory.vocabulary, {}
    names = {name.casefold(): symbol for name, symbol in vocabulary.items()}
    for key, element in by_id(root.all("attribute")).items():
        name = element.need("id")
        if (symbol := vocabulary.get(name.text) or names.get(key)) is None:
            raise name.fault(
                f"The knowledge base has no name `{name.text}`.", did_you_mean(name.text, vocabulary)
            )
        given = element.all("answer")
        if len(given) > 1 and symbol.kind in (Kind.YES_NO, Kind.NUMBER):
            raise given[1].fault(f"`{symbol.name}` takes one answer.")
        if given and symbol.kind.numeric:
            answers[symbol.name] = _number(given[0])
        elif given:
            answers[symbol.name] = _beliefs(symbol, given, theory.calculus == "prospector")
    return answers


def _number(answer: Element) -> Any:
    value = answer.find("value")
    if value is None or value.text.lower() in ("unknown", "irrelevant"):
        return None
    ends = {value.number(end) for end in value.text.split(";")}
    if len(ends) > 1:
        raise value.fault(f"The answer {value.text} is an interval.", "Write one number, or `unknown`.")
    return ends.pop()


def _beliefs(symbol: Symbol, answers: list[Element], bayesian: bool) -> Any:
    priors = dict(zip(symbol.outcomes, symbol.priors))
    beliefs: dict[Value | None, float] = {}
    for answer in answers:
        given = answer.find("weight")
        weight = given.weight(1) if given else 1 if answer.find("value") else None
        if weight is not None and (weight or symbol.kind is not Kind.ONE_OF):
            value = None if symbol.kind is Kind.YES_NO else _value(symbol, answer, weight)
            prior = priors.get(value, 0.5) if bayesian else 0.5
            beliefs[value] = prior + weight * (1 - prior if weight > 0 else prior)
    if symbol.kind is Kind.YES_NO:
        return beliefs.get(None)
    beliefs.pop(None, None)
    sure = [value for value, belief in beliefs.items() if belief >= 1]
    return sure[0] if symbol.kind is Kind.ONE_OF and len(sure) == 1 else beliefs or None


def _value(symbol: Symbol, answer: Element, weight: float) -> Value | None:
    given = answer.need("value") if weight else answer.find("value")
    if given is None:
        return None
    alike = [value for value in symbol.values if str(value).casefold() == given.text.casefold()]
    if as_value(given.text) in symbol.values or not (alike or symbol.domain):
        return as_value(given.text)
    if not alike:
        raise given.fault(
            f"`{given.text}` is not a value of `{symbol.name}`.", did_you_mean(given.text, symbol.values)
        )
    return alike[0]
