"""`recorded`: what people did, with one recording for each seed."""

from clickvar.prompts.steps.step import Step
from clickvar.prompts.user import User
from clickvar_contract import Interaction, Prompt, Volume

RECORDED = "recorded"


class Recorded(Step):
    words = (RECORDED,)
    is_counted = False

    def act(self, user: User, so_far: Prompt, mask: Volume | None) -> list[Interaction]:
        batches = user.scene.recordings[user.seed].batches
        return [one for one in batches if one.foreground or user.gives_background]

    def in_words(self) -> str:
        return "recorded clicks"
