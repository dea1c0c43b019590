"""The score that `learn` writes at the top of a base, which holds only for that base."""

from itertools import takewhile

from kbshell.model.statements import Comment
from kbshell.model.theory import Theory

CHECKSUM = "# This score holds for the rules whose checksum is "
_OPENINGS = ("# Accuracy ", "# R² ")


def score_comments(theory: Theory) -> list[Comment]:
    """From the line that opens the score to the one that ends its sentence, and then its checksum."""
    opening = takewhile(lambda each: isinstance(each, Comment), theory.statements)
    comments = [each for each in opening if isinstance(each, Comment)]
    found: list[Comment] = []
    for each in comments:
        if found or each.text.startswith(_OPENINGS):
            found.append(each)
            if each.text.rstrip().endswith("."):
                return found + [line for line in comments if line.text.startswith(CHECKSUM)]
    return []


def without_score(theory: Theory) -> Theory:
    return theory.replaced({each.id: () for each in score_comments(theory)})
