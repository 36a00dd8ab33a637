"""What `fit` can be told about speednet."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from roadstate.models.predictor import PredictorSettings
from roadstate.training.samplers import DescentSettings


class SpeednetSettings(DescentSettings, PredictorSettings):
    """A sample is one site at one step."""

    epochs: NonNegativeInt = 15
    epoch_share: float = Field(0.17, gt=0, le=1)
    epoch_samples: PositiveInt | None = 800_000
    batch_size: PositiveInt = 3000
    """At most. Little data is trained on in smaller batches."""
    lr: PositiveFloat = 3e-3
    """On five million samples or more. On fewer it is lower, down to a quarter."""
    weight_decay: NonNegativeFloat = 0.1
    keep: Literal["best", "last"] = "best"
    warmup: float = Field(0.03, ge=0, le=1)
    dropout: float = Field(0, ge=0, lt=1)
    covariates: bool = True
    """Read the table's other channels too."""
    holidays: str | None = None
    """The country whose public holidays count as Sundays, as in US or DE-BY."""
