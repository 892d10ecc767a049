import unittest

from shop.catalog import Catalog


class HiddenTest(unittest.TestCase):
    def test_prices(self):
        for text, cents in [
            ("12.9", 1290),
            ("$0.1", 10),
            ("3.07", 307),
            ("3.70", 370),
            ("18", 1800),
            ("6.0", 600),
        ]:
            catalog = Catalog.from_csv(f"sku,name,price,grams\nX,Thing,{text},5\n")
            self.assertEqual(catalog.get("X").price, cents, text)
