import unittest

from shop.cart import Cart
from shop.catalog import Catalog, Product, UnknownProduct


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
    def test_quantities_add_up(self):
        cart = cart_of(PEN=4, INK=1)
        cart.add("PEN", 3)
        cart.add("PEN", 2)
        self.assertEqual(cart.quantities, {"PEN": 9, "INK": 1})
        self.assertEqual(cart.subtotal(), 3998)

    def test_still_validates(self):
        with self.assertRaises(ValueError):
            cart_of(PEN=0)
        with self.assertRaises(UnknownProduct):
            cart_of(MUG=1)
