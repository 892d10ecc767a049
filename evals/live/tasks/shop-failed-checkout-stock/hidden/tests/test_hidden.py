import unittest

from shop.cart import Cart
from shop.catalog import Catalog, Product
from shop.inventory import Inventory, OutOfStock
from shop.orders import checkout


def cart_of(**quantities):
    cart = Cart(
        Catalog(
            [
                Product("PEN", "Pen", 333, 20),
                Product("INK", "Ink", 1001, 90),
                Product("PAD", "Pad", 457, 300),
            ]
        )
    )
    for sku, quantity in quantities.items():
        cart.add(sku, quantity)
    return cart


class HiddenTest(unittest.TestCase):
    def test_failure_changes_nothing(self):
        for short in ("PEN", "INK", "PAD"):
            levels = {"PEN": 6, "INK": 6, "PAD": 6, short: 1}
            stock = Inventory(levels)
            with self.assertRaises(OutOfStock) as caught:
                checkout(cart_of(PEN=2, INK=4, PAD=5), stock)
            self.assertEqual(caught.exception.sku, short)
            self.assertEqual({sku: stock.available(sku) for sku in levels}, levels)

    def test_success_takes_every_line(self):
        stock = Inventory({"PEN": 2, "INK": 9})
        checkout(cart_of(PEN=2, INK=4), stock)
        self.assertEqual((stock.available("PEN"), stock.available("INK")), (0, 5))
