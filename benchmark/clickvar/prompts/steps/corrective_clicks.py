"""`corrective-n`: one click a round, in the largest error of the last mask."""

from clickvar.common.counting import counted
from clickvar.prompts.corrections import largest_error
from clickvar.prompts.steps.step import Step
from clickvar.prompts.user import User
from clickvar_contract import Interaction, Prompt, Volume


class CorrectiveClicks(Step):
    words = ("corrective",)
    follows_mask = True

    @property
    def rounds(self) -> int:
        return self.count

    def act(self, user: User, so_far: Prompt, mask: Volume | None) -> list[Interaction]:
        assert mask
        scene = user.scene
        found = largest_error(
            scene.target, scene.reference.cleaned(mask), scene.grid, user.gives_background
        )
        if found is None:
            return []
        error, is_miss = found
        return [user.click_inside(error, self.word, len(so_far), 1, foreground=is_miss)]

    def in_words(self) -> str:
        return f"up to {counted(self.count, 'click')} at random inside the largest error"
