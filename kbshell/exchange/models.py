"""Opens whichever kind of model a file holds."""

from kbshell.base import KnowledgeBase, load
from kbshell.cases.casebase import CaseBase
from kbshell.files import PathLike, is_database
from kbshell.learning.learner import Predictor
from kbshell.learning.saving import is_saved_predictor, load_predictor


def load_model(path: PathLike) -> KnowledgeBase | Predictor | CaseBase:
    """What a file holds, whatever it is called: a knowledge base, a saved model or a case base.

    >>> kbshell.load_model("loan").goals
    ['loan', 'fraud']
    """
    if is_database(path):
        return CaseBase(path)
    return load_predictor(path) if is_saved_predictor(path) else load(path)
