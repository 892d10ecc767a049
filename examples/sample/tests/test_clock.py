import unittest

from timesheet.clock import format_duration, parse_time


class ClockTest(unittest.TestCase):
    def test_time_counts_from_midnight(self):
        self.assertEqual(parse_time("09:30"), 570)

    def test_impossible_time_is_rejected(self):
        with self.assertRaises(ValueError):
            parse_time("24:10")

    def test_duration_pads_the_minutes(self):
        self.assertEqual(format_duration(425), "7h 05m")
