import unittest

from gradebook.ranking import standings
from gradebook.sheet import Score


class HiddenTest(unittest.TestCase):
    def test_ties(self):
        points = {"f": 61, "a": 77, "b": 77, "c": 77, "d": 64, "e": 61}
        rows = standings(
            [Score(name, "quiz", p, 100) for name, p in points.items()], {"quiz": 1}
        )
        self.assertEqual(
            [row[:2] for row in rows],
            [(1, "a"), (1, "b"), (1, "c"), (4, "d"), (5, "e"), (5, "f")],
        )
