from django.test import TransactionTestCase

from photos.models import Event, Order, Photo, ids


class FixtureTest(TransactionTestCase):
    fixtures = ["dumped.json"]

    def test_new_ids_follow_the_fixtures(self):
        for model in Photo, Order:
            largest = model.objects.latest("id").id
            self.assertGreater(largest, 2**53)
            self.assertGreater(model.objects.create().id, largest)
        self.assertGreaterEqual(ids.decode(Event.objects.create().id).shard, 1000)
