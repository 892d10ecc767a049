import unittest

from shop.shipping import shipping_cost


class HiddenTest(unittest.TestCase):
    def test_at_the_threshold(self):
        self.assertEqual(shipping_cost("domestic", 4200, 5000), 0)
        self.assertEqual(shipping_cost("europe", 300, 12000), 0)
        self.assertEqual(shipping_cost("world", 2500, 25000), 0)

    def test_just_below(self):
        self.assertEqual(shipping_cost("domestic", 300, 4999), 500)
        self.assertEqual(shipping_cost("world", 2500, 24999), 3800)
