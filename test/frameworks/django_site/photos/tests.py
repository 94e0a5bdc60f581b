from django.test import TransactionTestCase

from photos.models import Order, Photo


class FixtureTest(TransactionTestCase):
    fixtures = ["dumped.json"]

    def test_new_ids_follow_the_fixtures(self):
        for model in Photo, Order:
            largest = model.objects.latest("id").id
            self.assertGreater(largest, 2**53)
            self.assertGreater(model.objects.create().id, largest)
