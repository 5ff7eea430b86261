"""Thresholds the channel PET, and checks that it got CT first."""

from clickvar_contract import Model, Volume


class Threshold(Model):
    channels = ("ct", "Pet")

    def prepare(self, scan):
        assert scan.array is scan.channels["ct"]
        return scan.reoriented("RAS")

    def predict(self, scan, clicks):
        return Volume(scan.channels["Pet"] > 4, scan.grid)
