import unittest

from logstats.parser import parse_lines
from tests.helpers import line, run


class HiddenTest(unittest.TestCase):
    def test_no_body(self):
        lines = [
            line("/ping", status=204, size="-", millis=8),
            line(method="HEAD", size="-"),
            line(size=731),
        ]
        entries, skipped = parse_lines(lines)
        self.assertEqual(([entry.size for entry in entries], skipped), ([0, 0, 731], 0))
        self.assertEqual(entries[0].millis, 8)
        self.assertIn("Sent: 731 B\n", run(lines))
