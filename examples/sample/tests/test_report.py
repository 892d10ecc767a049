import unittest

from timesheet.report import overtime, weekly_summary


class ReportTest(unittest.TestCase):
    def test_short_week_has_no_overtime(self):
        self.assertEqual(overtime(30 * 60), 0)

    def test_overtime_starts_after_forty_hours(self):
        self.assertEqual(overtime(41 * 60), 60)

    def test_summary_of_a_long_week(self):
        summary = weekly_summary(["08:00-17:00"] * 5)
        self.assertEqual(summary, "45h 00m worked, 5h 00m overtime")
