"""Views of still images."""

import numpy as np

from roadstate.data.types import StillSet
from roadstate.reporting.views.cases import CaseViews
from roadstate.tasks.stills.groups import group_images
from roadstate.tasks.stills.task import StillsTask


class StillsViews(CaseViews):
    """Their count, their cameras and days, and how many of them are independent."""

    sample_name = "images"
    examples_title = ""

    def facts(self, data: StillSet) -> dict[str, str]:
        usable = data.faults == 0
        groups = np.unique(group_images(data, StillsTask.preview_labels(data).codes)[0][usable])
        cameras = set(data.cameras) - {""}
        days = set(data.days) - {""}
        return {
            "Images": f"{len(data):,}" + ("" if usable.all() else f", of which {usable.sum():,} can be used"),
            "Cameras": f"{len(cameras):,}" if cameras else "not named",
            "Days": f"{len(days):,}" if days else "not known",
            "Groups": f"{len(groups):,}, with near-duplicates and a camera's frames of one day as one",
        }
