import unittest
from datetime import date

from shop.cart import Cart
from shop.catalog import Catalog, Product
from shop.coupons import Coupon, CouponError
from shop.inventory import Inventory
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
    def setUp(self):
        self.stock = Inventory({"INK": 5})

    def buy(self, expires, **options):
        coupon = Coupon("SALE", amount=200, expires=expires)
        return checkout(cart_of(INK=1), self.stock, coupon=coupon, **options)

    def test_valid_through_the_last_day(self):
        self.assertEqual(
            self.buy(date(2021, 6, 30), today=date(2021, 6, 30)).discount, 200
        )
        self.assertEqual(
            self.buy(date(2021, 6, 30), today=date(2020, 12, 31)).discount, 200
        )

    def test_expired(self):
        with self.assertRaises(CouponError):
            self.buy(date(2021, 6, 30), today=date(2021, 7, 1))
        self.assertEqual(self.stock.available("INK"), 5)

    def test_defaults(self):
        self.assertIsNone(Coupon("SALE").expires)
        self.assertEqual(self.buy(None, today=date(2999, 1, 1)).discount, 200)
        self.assertEqual(self.buy(date(2999, 1, 1)).discount, 200)
        with self.assertRaises(CouponError):
            self.buy(date(2001, 1, 1))
        self.assertEqual(
            checkout(cart_of(INK=1), self.stock, today=date(2021, 1, 1)).discount, 0
        )
