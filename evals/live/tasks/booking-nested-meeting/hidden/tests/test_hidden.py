import unittest
from datetime import date

from booking.rooms import Room
from booking.schedule import Schedule
from booking.slots import Slot


def at(hours):
    return Slot.parse(f"2025-06-03 {hours}")


class HiddenTest(unittest.TestCase):
    def test_nested(self):
        schedule = Schedule([Room("Ash", 4), Room("Fir", 6)])
        schedule.book("Ash", at("11:00-16:00"), "Workshop")
        schedule.book("Fir", at("11:30-12:00"), "Call")
        schedule.book("Fir", at("13:00-14:00"), "Lunch")
        both, day = ["Ash", "Fir"], date(2025, 6, 3)
        self.assertEqual(
            schedule.free_slots(both, day), [at("08:00-11:00"), at("16:00-18:00")]
        )
        schedule.book("Fir", at("15:00-17:00"), "Review")
        self.assertEqual(
            schedule.free_slots(both, day), [at("08:00-11:00"), at("17:00-18:00")]
        )
