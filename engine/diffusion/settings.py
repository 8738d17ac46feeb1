"""What defines a network and how it is trained."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Prediction = Literal["noise", "x0"]
Loss = Literal["simple", "weighted", "sampled"]
ScheduleKind = Literal["cosine", "linear"]

MAX_ENCODER_WEIGHTS = 1_000_000


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Architecture(Frozen):
    """Everything that the weights depend on. `width` and `depth` size the encoder, which runs once per y."""

    prediction: Prediction = "noise"
    schedule: ScheduleKind = "cosine"
    diffusion_steps: int = Field(default=200, ge=50, le=1000)
    width: int = Field(default=160, ge=16, le=384)
    depth: int = Field(default=5, ge=1, le=12)

    @property
    def encoder_weights(self) -> int:
        return 3 * self.width**2 * self.depth

    @model_validator(mode="after")
    def _fits_the_file(self) -> Self:
        if self.encoder_weights > MAX_ENCODER_WEIGHTS:
            raise ValueError("the model would not fit its 5 MB file: lower the width or the depth")
        return self


class Settings(Frozen):
    """`loss` is the plain one, the kappa-weighted one, or the plain one with steps drawn in proportion to kappa."""

    architecture: Architecture = Architecture()
    loss: Loss = "simple"
    steps: int = Field(default=4000, ge=10, le=10_000_000)
    distil_steps: int = Field(default=1000, ge=10, le=100_000)
    batch: int = Field(default=1024, ge=16, le=65_536)
    learning_rate: float = Field(default=0.015, gt=0, le=0.1)
    weight_decay: float = Field(default=0.25, ge=0, le=10)
    dropout: float = Field(default=0.2, ge=0, le=0.8)
    seed: int = Field(default=0, ge=0, lt=2**31)
