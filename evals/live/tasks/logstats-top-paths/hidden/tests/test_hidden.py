import unittest

from logstats import stats
from logstats.parser import parse_line
from tests.helpers import line


class HiddenTest(unittest.TestCase):
    def test_order(self):
        paths = ["/zoo"] * 2 + ["/rare"] + ["/main"] * 4 + ["/docs"] * 2 + ["/faq"] * 2
        entries = [parse_line(line(path)) for path in paths]
        self.assertEqual(
            stats.top_paths(entries, 3), [("/main", 4), ("/docs", 2), ("/faq", 2)]
        )
        self.assertEqual(stats.top_paths(entries, 9)[-1], ("/rare", 1))
