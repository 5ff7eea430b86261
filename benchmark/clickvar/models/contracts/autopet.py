"""The first task of autoPET IV."""

from clickvar.config.mapping import Mapping
from clickvar.models.contracts.grand_challenge import GrandChallenge
from clickvar_contract.platform import Socket

_KEYS = {
    "clicks": "lesion-clicks.json",
    "clicks_slug": "lesion-clicks",
    "mask": "images/tumor-lesion-segmentation",
    "foreground": "tumor",
    "coordinates": "voxel",
}


class AutoPet(GrandChallenge):
    claims = {"takes_background": True}
    usual_channels = ("CT", "PET")

    def __init__(self, mapping: Mapping) -> None:
        super().__init__(Mapping.model_validate(_KEYS))

    def socket_of(self, channel: str) -> Socket:
        return super().socket_of(channel.lower())
