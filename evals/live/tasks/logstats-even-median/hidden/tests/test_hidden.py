import unittest

from logstats import stats


class HiddenTest(unittest.TestCase):
    def test_median(self):
        self.assertEqual(stats.median([8, 3]), 5.5)
        self.assertEqual(stats.median([900, 2, 7, 1, 13, 50]), 10)
        self.assertEqual(stats.median([70, 2, 11]), 11)
        self.assertEqual(stats.median([4]), 4)
        self.assertEqual(stats.median([]), 0)
