import unittest

from timesheet.shifts import shift_length, total_minutes


class ShiftsTest(unittest.TestCase):
    def test_day_shift(self):
        self.assertEqual(shift_length("09:00-17:30"), 510)

    def test_night_shift_runs_past_midnight(self):
        self.assertEqual(shift_length("22:00-06:00"), 480)

    def test_total_of_no_shifts(self):
        self.assertEqual(total_minutes([]), 0)

    def test_total_of_several_shifts(self):
        self.assertEqual(total_minutes(["09:00-12:00", "13:00-17:00"]), 420)
