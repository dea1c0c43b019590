"""`graph`: the inference network of a base, or the proof of one case."""

from kbshell.base import KnowledgeBase
from kbshell.consultation.consultation import Consultation
from kbshell.consultation.outline import MARKS, Explanation
from kbshell.errors import KbshellError
from kbshell.pages.graphs import Graph
from kbshell.pages.network import InferenceNetwork
from kbshell.pages.shapes import Arrow, Box


def graph(
    subject: KnowledgeBase | Consultation | Explanation,
    *,
    goal: str | None = None,
    depth: int | None = None,
    rules: bool | None = None,
) -> Graph:
    """The network of a base, or the proof of a consultation. It has `to_svg`, `to_dot` and `to_mermaid`.

    `goal` keeps what one name rests on, and `depth` that many levels of rules. `rules` says whether the
    rules of a network get boxes of their own; by default they do where they are few.

    >>> import kbshell
    >>> [node.label for node in graph(kbshell.parse("if rain then wet."), rules=False).nodes]
    ['wet', 'rain']
    """
    if isinstance(subject, KnowledgeBase):
        network = InferenceNetwork(subject.theory)
        return network.graph(network.around(goal, depth), rules)
    explanation = subject.how(goal) if isinstance(subject, Consultation) else subject
    if not explanation.lines:
        raise KbshellError("The knowledge base has no goal. Name what to prove.")
    return _proof(explanation, depth)


def _proof(explanation: Explanation, depth: int | None) -> Graph:
    """A box for each line, pointing at the line that it stands beneath."""
    drawn, above = Graph("The proof"), list[int]()
    for line in explanation.lines:
        if depth is not None and line.depth > 2 * depth:
            continue
        is_test = line.status in MARKS
        kind = line.status if is_test else "rule" if line.depth else "goal"
        remark = line.remark.replace("see above", "shown elsewhere").replace("see below", "shown elsewhere")
        detail = " · ".join(filter(None, (line.effect, remark)))
        above[line.depth :] = [drawn.add(Box(kind, MARKS.get(line.status, "") + line.text, detail))]
        if line.depth:
            drawn.edges.append(Arrow(above[-1], above[-2], line.status * (line.status in ("for", "against"))))
    return drawn
