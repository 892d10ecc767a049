import unittest

from logstats.parser import parse_time


class HiddenTest(unittest.TestCase):
    def test_offsets(self):
        for offset, utc in [
            ("+0545", "05T03:15"),
            ("+0930", "04T23:30"),
            ("-0930", "05T18:30"),
            ("-0030", "05T09:30"),
            ("-0800", "05T17:00"),
            ("+0000", "05T09:00"),
        ]:
            time = parse_time(f"05/Nov/2023:09:00:00 {offset}")
            self.assertEqual(time.isoformat(), f"2023-11-{utc}:00+00:00", offset)
