import unittest
from itertools import permutations

from shop.cart import Cart
from shop.catalog import Catalog, Product
from shop.coupons import Coupon
from shop.inventory import Inventory
from shop.orders import checkout, refund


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
    def test_refunds_share_the_discount(self):
        coupons = [
            None,
            Coupon("A", amount=100),
            Coupon("B", amount=1),
            Coupon("C", amount=502),
            Coupon("D", percent=15),
            Coupon("E", percent=100),
        ]
        for coupon in coupons:
            for skus in permutations(["PEN", "INK", "PAD"]):
                stock = Inventory({"PEN": 3, "INK": 1, "PAD": 2})
                order = checkout(cart_of(PEN=3, INK=1, PAD=2), stock, coupon=coupon)
                amounts = {"PEN": 999, "INK": 1001, "PAD": 914}
                paid = 2914 - order.discount
                refunds = {sku: refund(order, sku, stock) for sku in skus}
                self.assertEqual(sum(refunds.values()), paid)
                for sku, cents in refunds.items():
                    self.assertEqual(cents, int(cents))
                    self.assertAlmostEqual(cents, amounts[sku] * paid / 2914, delta=1.5)
                self.assertEqual(stock.available("PAD"), 2)
