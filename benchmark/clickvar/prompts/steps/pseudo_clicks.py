"""`pseudo-n`: clicks inside the model's own first mask, which need no user."""

from clickvar.common.counting import counted
from clickvar.prompts.steps.step import Step
from clickvar.prompts.user import User
from clickvar_contract import Interaction, Prompt, Volume


class PseudoClicks(Step):
    words = ("pseudo",)
    follows_mask = True

    def act(self, user: User, so_far: Prompt, mask: Volume | None) -> list[Interaction]:
        assert mask
        mask = user.scene.reference.ignored.removed_from(mask)
        if not mask.array.any():
            return []
        return [user.click_inside(mask, self.word, len(so_far), self.count)]

    def in_words(self) -> str:
        return f"{counted(self.count, 'automatic click')} at random inside the model's own mask"
