import unittest

from gradebook.grading import course_percent
from gradebook.sheet import Score


class HiddenTest(unittest.TestCase):
    def test_only_scored_categories_count(self):
        weights = {"lab": 1, "quiz": 3, "final": 6}
        scores = [Score("s", "lab", 5, 10), Score("s", "quiz", 18, 20)]
        self.assertEqual(course_percent(scores, weights), 80)
        self.assertEqual(
            course_percent([*scores, Score("s", "final", 0, 50)], weights), 32
        )
        self.assertEqual(course_percent([], weights), 0)
