"""Ties the score in a base's heading to the rules that earned it, which any editor may change."""

import zlib

from kbshell.language.printer import format_statement
from kbshell.model import Comment, Goal, Let, Prior, Rule, Theory
from kbshell.model.heading import CHECKSUM, score_comments, without_score


def checksum_comment(theory: Theory) -> Comment:
    """The line that follows a score. Layout, comments and the order of the statements do not change it."""
    deciding = (each for each in theory.statements if isinstance(each, (Rule, Prior, Let, Goal)))
    texts = sorted(format_statement(each, None) for each in deciding)
    return Comment(f"{CHECKSUM}{zlib.crc32(' '.join(texts).encode(errors='replace')):08x}.")


def stale_score(theory: Theory) -> Comment | None:
    """The first line of a score that belongs to other rules. One without a checksum is taken on trust."""
    lines = score_comments(theory)
    if not lines or not lines[-1].text.startswith(CHECKSUM):
        return None
    return None if lines[-1].text.rstrip() == checksum_comment(theory).text else lines[0]


def without_stale_score(theory: Theory) -> Theory:
    return without_score(theory) if stale_score(theory) else theory
