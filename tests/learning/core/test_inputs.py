"""What a table's columns are to a rule."""

import pytest

from kbshell.data.table import Table
from kbshell.learning.core.inputs import inputs_of


@pytest.mark.parametrize(
    "bands",
    [
        ("under 500", "500-999", "1,000-4,999", "5,000+"),
        ("$0-$999", "$1k-$5k", "$500K-$1M", "$1M+"),
        ("<10k", "10-20k", "20-50k", "50k+"),
        ("0-500", "500-1k", "1k-2k"),
        ("2 weeks", "6-12 months", "1 year", "3+ years"),
        ("0-30 days", "31-60", "61-90 days", "over 90"),
        ("2 km", "5 km", "10km"),
        ("<1", "1,5-2,5", "2,5-4"),
        ("below -10", "-10 to -5", "-5 to 0", "0+", "more"),
    ],
)
def test_bands_are_in_the_order_of_their_amounts(bands):
    table = Table.of({"band": sorted(bands)})
    column = inputs_of(table)[0].read(table)
    assert column.ordered and column.values == bands
