"""How answers read in explanations."""

from kbshell.engine.answers import Answer
from kbshell.pages.wording import belief_text, effect_text, place_text, rule_text

__all__ = ["answer_text", "belief_text", "effect_text", "place_text", "rule_text"]


def answer_text(answer: Answer) -> str:
    if answer is None or isinstance(answer, bool):
        return {None: "unknown", True: "yes", False: "no"}[answer]
    if isinstance(answer, dict):
        return ", ".join(f"{value} {degree:g}" for value, degree in answer.items())
    if isinstance(answer, list):
        return ", ".join(map(str, answer)) or "none"
    return f"{answer:.10g}" if isinstance(answer, float) else str(answer)
