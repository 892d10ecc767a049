import unittest
from datetime import date

from booking import workdays


class HiddenTest(unittest.TestCase):
    def test_next_workday(self):
        self.assertEqual(workdays.next_workday(date(2025, 6, 3)), date(2025, 6, 4))
        self.assertEqual(workdays.next_workday(date(2025, 5, 31)), date(2025, 6, 2))

    def test_holidays(self):
        holidays = [date(2025, 12, 25), date(2025, 12, 26), date(2025, 12, 29)]
        self.assertEqual(
            workdays.next_workday(date(2025, 12, 24), holidays=holidays),
            date(2025, 12, 30),
        )
