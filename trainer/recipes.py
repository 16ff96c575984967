"""Recipes: everything that decides what a training run produces."""

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError

from fundus_demo.errors import FundusError

WARM_UP_SHARE = 0.04


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Schedule(Settings):
    """AdamW with a warm-up and cosine decay; the weights kept are a moving average."""

    size: int = Field(ge=64, multiple_of=32)
    epochs: PositiveInt
    steps_per_epoch: PositiveInt
    batch: int = Field(ge=2)
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.05


class Recipe(Settings):
    locator: Schedule
    unet: Schedule
    yolo: Schedule
    seed: int = Field(default=0, ge=0)
    # timm's name for the MobileNetV2 weights that the U-Net and the locator start from; empty for random ones.
    encoder_weights: str = "mobilenetv2_100.ra_in1k"
    yolo_architecture: str = "yolov8n-seg.yaml"
    # The ROI's side, and the YR-Adapter's step, in disc diameters.
    roi_diameters: float = Field(default=1.6, gt=1)
    polygon_step: PositiveFloat = 0.02
    focal_eiou_gamma: NonNegativeFloat = 0.5
    cup_resize_chance: float = Field(default=0.3, ge=0, le=1)
    # REFUGE's train split is all one camera, so V0001-V0200 of its validation split train too.
    train_on_validation_ids: str = r"V0(0\d\d|1\d\d|200)"


def _shortened(recipe: Recipe, **schedule: float) -> Recipe:
    return recipe.model_copy(
        update={name: value.model_copy(update=schedule) for name, value in recipe if isinstance(value, Schedule)}
    )


_DEFAULT = Recipe(
    locator=Schedule(size=192, epochs=12, steps_per_epoch=300, batch=12, learning_rate=1e-3),
    unet=Schedule(size=160, epochs=12, steps_per_epoch=350, batch=8, learning_rate=1.2e-3),
    yolo=Schedule(size=160, epochs=24, steps_per_epoch=350, batch=8, learning_rate=2e-3),
)
RECIPES = {
    "default": _DEFAULT,
    "fine-tune": _shortened(_DEFAULT, epochs=6, steps_per_epoch=40, batch=8, learning_rate=2e-4),
    "smoke": _shortened(_DEFAULT, epochs=2, steps_per_epoch=2, batch=4, learning_rate=1e-5).model_copy(
        update={"encoder_weights": ""}
    ),
}


def with_changes(recipe: Recipe, changes: list[str]) -> Recipe:
    """Apply changes written as `seed=1` or `yolo.epochs=5`."""
    settings = recipe.model_dump()
    for change in changes:
        key, equals, value = change.partition("=")
        model, _, name = key.rpartition(".")
        table = settings.get(model) if model else settings
        if not equals or not isinstance(table, dict):
            raise FundusError(f"Cannot set {change!r}: write it as seed=1 or yolo.epochs=5.")
        table[name] = value
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        raise FundusError(f"Cannot set {'; '.join(problems)}.") from error
