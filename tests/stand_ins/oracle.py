"""Models that know the label, which is their weights: one file, or one for each scan's digest."""

import numpy as np
import SimpleITK as sitk

from clickvar_contract import Model, Volume, mha


class Oracle(Model):
    takes_background = True

    def prepare(self, scan):
        with open(self.setup.options.get("log", "/dev/null"), "a") as log:  # noqa: PTH123
            print(list(scan.channels), file=log)
        self.grid, label = scan.grid, mha.read(self.setup.weights / f"{scan.digest()}.mha").array
        return np.asarray(label)

    def predict(self, label, clicks):
        at = tuple(self.grid.to_voxels(clicks.foreground_mm)[0])
        structure = label == label[at]
        if (does := self.setup.options["does"]) == "all":
            return structure
        box = Volume(structure, self.grid).tight()
        image = sitk.GetImageFromArray(box.array.astype(np.uint8))
        pieces = sitk.GetArrayFromImage(sitk.ConnectedComponent(image, True))
        clicked = pieces == pieces[tuple(box.grid.to_voxels(clicks.foreground_mm)[0])]
        return Volume(clicked if does == "clicked" else box.array & ~clicked, box.grid)
