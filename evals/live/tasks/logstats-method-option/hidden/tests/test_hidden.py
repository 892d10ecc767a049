import unittest

from tests.helpers import line, run

LOG = [
    line("/a"),
    line("/a", method="DELETE"),
    line("/b", method="DELETE", status=500),
    line("/b", method="PATCH"),
    line("/b", method="HEAD"),
    line("/b", method="PROPPATCH"),
]


class HiddenTest(unittest.TestCase):
    def test_methods(self):
        self.assertIn("Requests: 6\n", run(LOG))
        self.assertIn("Requests: 2\n", run(LOG, "--method", "DELETE"))
        self.assertIn("Requests: 3\n", run(LOG, "--method", "patch,Delete"))
        self.assertIn("Requests: 1\n", run(LOG, "--method", "PROPPATCH"))
        self.assertEqual(run(LOG, "--method", "options"), "No requests.\n")

    def test_with_other_filters(self):
        self.assertIn(
            "Requests: 1\n", run(LOG, "--method", "delete", "--status", "5xx")
        )
        self.assertIn(
            "Requests: 2\n", run(LOG, "--method", "delete,head", "--prefix", "/b")
        )
