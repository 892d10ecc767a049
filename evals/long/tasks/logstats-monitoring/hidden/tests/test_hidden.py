import contextlib
import io
import json
import tempfile
import unittest
from pathlib import Path

from logstats import stats
from logstats.cli import main
from logstats.parser import parse_lines
from tests.helpers import line, run

LOG = [
    line("/b", status=502),
    line("/a"),
    line("/a", status=204),
    line("/a", status=301),
]


class HiddenTest(unittest.TestCase):
    def test_status_classes(self):
        classes = stats.status_classes(parse_lines(LOG)[0])
        self.assertEqual(list(classes.items()), [("2xx", 2), ("3xx", 1), ("5xx", 1)])
        self.assertEqual(stats.status_classes([]), {})

    def test_text(self):
        self.assertIn("Errors: 25.0%\nStatuses: 2xx=2 3xx=1 5xx=1\n", run(LOG))

    def test_json(self):
        summary = json.loads(run(LOG, "--json", "--top", "1"))
        self.assertEqual(summary["statuses"], {"2xx": 2, "3xx": 1, "5xx": 1})
        self.assertEqual((summary["requests"], summary["top_paths"]), (4, [["/a", 3]]))
        self.assertEqual(
            json.loads(run(LOG, "--json", "--status", "418"))["requests"], 0
        )

    def test_error_limit(self):
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "access.log")
            log.write_text("\n".join(LOG), encoding="utf-8")
            for options, code in [
                ("", 0),
                ("--max-error-rate 24.5", 2),
                ("--max-error-rate 25", 0),
                ("--max-error-rate 0", 2),
                ("--max-error-rate 0 --prefix /a", 0),
            ]:
                with contextlib.redirect_stdout(io.StringIO()) as out:
                    self.assertEqual(main([str(log), *options.split()]), code, options)
                self.assertIn("Requests:", out.getvalue())
