import unittest

from booking.rooms import Room
from booking.schedule import Conflict, Schedule
from booking.slots import Slot


def at(hours):
    return Slot.parse(f"2025-06-03 {hours}")


class HiddenTest(unittest.TestCase):
    def setUp(self):
        self.schedule = Schedule([Room("Ash", 4)])
        self.id = self.schedule.book("Ash", at("13:00-15:00"), "Workshop").id
        self.schedule.book("Ash", at("16:00-17:00"), "Call")

    def state(self):
        return [(b.id, b.title, b.slot) for b in self.schedule.bookings("Ash")]

    def test_keeps_the_id(self):
        for hours in ("14:00-16:00", "08:00-09:00"):
            self.assertEqual(self.schedule.move(self.id, at(hours)).id, self.id)
            self.assertEqual(self.schedule.get(self.id).slot, at(hours))
            self.assertEqual(len(self.state()), 2)
        self.schedule.book("Ash", at("13:00-15:00"), "Other")

    def test_refusals_change_nothing(self):
        before = self.state()
        for error, hours in ((Conflict, "14:30-16:30"), (ValueError, "06:00-07:00")):
            with self.assertRaises(error):
                self.schedule.move(self.id, at(hours))
            self.assertEqual(self.state(), before)
