"""What one request, or one server, may use. docs/how-to/hosting.md states them."""

BODY_BYTES = 2**20
BATCH_BYTES = 8 * 2**20
BATCH_CASES = 1000
ANSWERS = 10_000  # in one case
ENTITIES = 1000  # in all the lists of one case
TEXT_LETTERS = 2000
SECONDS = 10  # of reasoning over relations for one case, or of work on one batch
FLIP_SECONDS = 5  # of searching for what would change a result
FLIPS = 4  # such searches at once
WAITING = 4000  # decisions that have yet to be made or stored
OPEN_CONSULTATIONS = 20_000
CONSULTATION_DAYS = 30  # since the last answer
REVISION_SECONDS = 60
REVISION_ROWS = 100_000
