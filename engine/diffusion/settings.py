"""What defines a network and how it is trained."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Prediction = Literal["noise", "x0"]
Loss = Literal["simple", "weighted", "sampled"]
ScheduleKind = Literal["cosine", "linear"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Architecture(Frozen):
    """Everything that the weights depend on. `width` and `depth` size the encoder, which runs once per y."""

    prediction: Prediction = "noise"
    schedule: ScheduleKind = "cosine"
    diffusion_steps: int = Field(200, ge=50, le=1000)
    width: int = Field(192, ge=16, le=256)
    depth: int = Field(3, ge=1, le=5)


class Settings(Frozen):
    """`loss` is the plain one, the kappa-weighted one, or the plain one with steps drawn in proportion to kappa."""

    architecture: Architecture = Architecture()
    loss: Loss = "simple"
    steps: int = Field(4000, ge=10, le=10_000_000)
    distil_steps: int = Field(1000, ge=10, le=100_000)
    batch: int = Field(1024, ge=16, le=65_536)
    learning_rate: float = Field(4e-3, gt=0, le=0.1)
    weight_decay: float = Field(0.1, ge=0, le=10)
    seed: int = Field(0, ge=0, lt=2**31)
