import unittest

from logstats import units


class HiddenTest(unittest.TestCase):
    def test_durations(self):
        for millis, text in [
            (0, "0 ms"),
            (999, "999 ms"),
            (1000, "1.0 s"),
            (42320, "42.3 s"),
            (60000, "1 min 0 s"),
            (191900, "3 min 11 s"),
            (4500000, "75 min 0 s"),
        ]:
            self.assertEqual(units.format_duration(millis), text)
