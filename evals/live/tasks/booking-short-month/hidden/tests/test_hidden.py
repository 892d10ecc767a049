import unittest

from booking.recurrence import occurrences
from booking.slots import Slot


class HiddenTest(unittest.TestCase):
    def days(self, first, count):
        series = occurrences(Slot.parse(f"{first} 14:00-15:00"), "month", count)
        return [str(slot.day) for slot in series]

    def test_february(self):
        self.assertEqual(
            self.days("2023-12-30", 4),
            ["2023-12-30", "2024-01-30", "2024-02-29", "2024-03-30"],
        )
        self.assertEqual(
            self.days("2025-01-29", 3), ["2025-01-29", "2025-02-28", "2025-03-29"]
        )

    def test_thirty_days(self):
        self.assertEqual(
            self.days("2025-10-31", 3), ["2025-10-31", "2025-11-30", "2025-12-31"]
        )
