import unittest

from shop.cart import Cart
from shop.catalog import Catalog, Product
from shop.coupons import Coupon
from shop.inventory import Inventory
from shop.orders import checkout, receipt
from shop.tax import tax_for

SHEET = "sku,name,price,grams,taxable\nPEN,Pen,3.33,20,yes\nMAP,Map,10.00,50,No\nINK,Ink,1.06,30,\n"


def order_of(**options):
    cart = Cart(Catalog.from_csv(SHEET))
    for sku in ("PEN", "MAP", "INK"):
        cart.add(sku, 2)
    return checkout(cart, Inventory({"PEN": 2, "MAP": 2, "INK": 2}), **options)


class HiddenTest(unittest.TestCase):
    def test_taxable_products(self):
        catalog = Catalog.from_csv(SHEET)
        self.assertEqual(
            [catalog.get(sku).taxable for sku in ("PEN", "MAP", "INK")],
            [True, False, True],
        )
        self.assertTrue(
            Catalog.from_csv("sku,name,price,grams\nA,A,1,1\n").get("A").taxable
        )
        self.assertTrue(Product("A", "A", 100, 5).taxable)

    def test_rates(self):
        self.assertEqual(
            [tax_for(zone, 1234) for zone in ("domestic", "europe", "world")],
            [99, 247, 0],
        )
        with self.assertRaises(ValueError):
            tax_for("mars", 100)

    def test_checkout(self):
        self.assertEqual((order_of().tax, order_of().total), (0, 3378))
        order = order_of(zone="europe", charge_tax=True, coupon=Coupon("C", amount=300))
        self.assertEqual((order.tax, order.total), (176, 3954))

    def test_receipt(self):
        rows = [row.split() for row in receipt(order_of(charge_tax=True)).splitlines()]
        self.assertEqual(
            rows[-3:], [["Shipping", "$5.00"], ["Tax", "$0.70"], ["Total", "$34.48"]]
        )
        self.assertNotIn("Tax", receipt(order_of(zone="world", charge_tax=True)))
