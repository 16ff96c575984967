"""Recipes: everything that decides what a training run produces."""

import math
from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from fundus_demo.core.errors import FundusError
from fundus_demo.models.roi import RoiMode

WARM_UP_SHARE = 0.04

EncoderName = Literal["convnext", "mobilenetv2"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Schedule(Settings):
    """AdamW with a warm-up; the weights kept are a moving average."""

    size: int = Field(ge=64, multiple_of=32)
    # 0 keeps the model that --init names, or else the bundled one.
    epochs: NonNegativeInt
    # 0 makes an epoch as many views as there are photographs.
    steps_per_epoch: NonNegativeInt = 0
    batch: int = Field(ge=2)
    learning_rate: PositiveFloat
    cosine_decay: bool = True
    weight_decay: NonNegativeFloat = 0.05
    # A photograph is drawn in proportion to the rarity of its vCDR, raised to this power.
    cup_balance: float = Field(default=0, ge=0, le=1)
    # This many of the first blocks keep their weights. They are the slowest to train, and have the least to learn.
    frozen_blocks: NonNegativeInt = 0
    # Of the views, where both people and a model drew masks: at the schedule's start, and at its end.
    model_labelled_share: float = Field(default=0.6, gt=0, lt=1)
    last_model_labelled_share: float = Field(default=0.3, gt=0, lt=1)
    # Of the views, those that are drawn from the photographs with a marked fovea, if there are any.
    fovea_share: float = Field(default=0, ge=0, lt=1)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    def rate_share(self, step: int) -> float:
        """Of `learning_rate`, at a step counted from 0."""
        turn = math.pi * self.cosine_decay
        return min((step + 1) / (WARM_UP_SHARE * self.steps), (1 + math.cos(turn * step / self.steps)) / 2)

    @property
    def average_decay(self) -> float:
        """The moving average reaches back over about a tenth of the steps."""
        return max(1 - 10 / self.steps, 0)


class TeacherSchedule(Schedule):
    """0 epochs is no teacher."""

    size: int = Field(ge=56, multiple_of=14)


NO_TEACHER = TeacherSchedule(
    size=182, epochs=0, steps_per_epoch=300, batch=12, learning_rate=1e-3, cup_balance=0.4, frozen_blocks=2
)


class Recipe(Settings):
    locator: Schedule
    unet: Schedule
    yolo: Schedule
    teacher: TeacherSchedule = NO_TEACHER
    # Model-labelled outlines of two aligned photographs from one sitting are averaged, so that both teach the same.
    average_repeats: bool = True
    seed: int = Field(default=0, ge=0)
    # timm's name for the MobileNetV2 weights. Empty starts every encoder from random weights.
    encoder_weights: str = "mobilenetv2_100.ra_in1k"
    yolo_architecture: str = "yolov8n-seg.yaml"
    # None is that of the starting release's U-Net, or else ConvNeXt-atto. Another than that release's starts afresh.
    unet_encoder: EncoderName | None = None
    unet_decoder: Literal["light", "wide"] = "light"
    # What YOLOv8 and the U-Net see: a square around the disc, the first paper's fixed window, or the whole picture.
    window: RoiMode = "detector"
    # The ROI's side, and the YR-Adapter's step, in disc diameters. `polygon_pixels`, unless 0, is the step instead.
    roi_diameters: float = Field(default=1.6, gt=1)
    polygon_step: PositiveFloat = 0.02
    polygon_pixels: NonNegativeFloat = 0
    box_loss: Literal["focal-eiou", "ciou"] = "focal-eiou"
    focal_eiou_gamma: NonNegativeFloat = 0.5
    # YOLOv8's stock mask loss trains nothing outside the box, so its masks need cutting to the box.
    mask_loss: Literal["whole", "stock"] = "whole"
    cut_masks_to_box: bool = False
    # The U-Net also learns to tell glaucoma, with this weight. That output is not saved.
    glaucoma_loss: NonNegativeFloat = 0
    # With a teacher, YOLOv8 also learns to tell the teacher's features, with this weight.
    feature_loss: NonNegativeFloat = 20
    # The augmentation. "papers" is flips for the U-Net and the locator, and ultralytics' own for YOLOv8.
    views: Literal["cameras", "papers"] = "cameras"
    cup_resize_chance: float = Field(default=0.15, ge=0, le=1)
    # In the outline loss. The specialists' discs are learnt well, and a model's would only blur how they draw them.
    model_labelled_disc_weight: float = Field(default=0.15, ge=0, le=1)
    # Every so many steps, YOLOv8 sees a few wide views as stock ultralytics would give them. 0 is never.
    wide_views_every: NonNegativeInt = 8
    # The ONNX files compute in 8-bit integers, which is about twice as fast on a CPU.
    int8: bool = True
    # The second paper's pipeline: the black border is cropped, and there is no cup and no YOLOv8, so no release.
    disc_only: bool = False
    # REFUGE's train split is all one camera, so V0001-V0200 of its validation split train too.
    train_on_validation_ids: str = r"V0(0\d\d|1\d\d|200)"

    @model_validator(mode="after")
    def _views_fit_the_window(self) -> Self:
        if self.window != "detector" and self.views != "papers":
            raise ValueError(f"window={self.window} needs views=papers")
        if self.views == "papers" and self.mask_loss == "whole" and self.yolo.epochs:
            raise ValueError("views=papers needs mask_loss=stock, because a mosaic holds several discs")
        return self

    @property
    def schedules(self) -> dict[str, Schedule]:
        return {name: value for name, value in self if isinstance(value, Schedule)}

    def for_photographs(self, count: int) -> Self:
        """With the length of every epoch filled in."""
        open_ended = {name: one for name, one in self.schedules.items() if not one.steps_per_epoch}
        return self.model_copy(
            update={
                name: one.model_copy(update={"steps_per_epoch": math.ceil(count / one.batch)})
                for name, one in open_ended.items()
            }
        )


def _shortened(recipe: Recipe, **schedule: float) -> Recipe:
    shorter = {name: one.model_copy(update=schedule) for name, one in recipe.schedules.items()}
    return recipe.model_copy(update=shorter | {"teacher": shorter["teacher"].model_copy(update={"epochs": 0})})


_DEFAULT = Recipe(
    locator=Schedule(
        size=192,
        epochs=8,
        steps_per_epoch=1000,
        batch=12,
        learning_rate=1e-3,
        frozen_blocks=2,
        model_labelled_share=0.55,
        last_model_labelled_share=0.55,
        fovea_share=0.45,
    ),
    unet=Schedule(
        size=160, epochs=9, steps_per_epoch=1000, batch=12, learning_rate=1e-3, cup_balance=0.4, frozen_blocks=1
    ),
    yolo=Schedule(size=160, epochs=12, steps_per_epoch=1000, batch=16, learning_rate=1.2e-3, cup_balance=0.4),
    glaucoma_loss=0.05,
)
RECIPES = {
    "default": _DEFAULT,
    "fine-tune": _shortened(_DEFAULT, epochs=6, steps_per_epoch=40, batch=8, learning_rate=2e-4),
    "smoke": _shortened(_DEFAULT, epochs=2, steps_per_epoch=2, batch=4, learning_rate=1e-5).model_copy(
        update={"encoder_weights": "", "int8": False}
    ),
    # Where a paper gives no figure, these take ultralytics' or the default recipe's.
    "paper-yolo": Recipe(
        locator=_DEFAULT.locator.model_copy(update={"epochs": 0}),
        unet=Schedule(size=640, epochs=50, batch=16, learning_rate=1.2e-3),
        yolo=Schedule(size=640, epochs=50, batch=16, learning_rate=1.67e-3, weight_decay=5e-4),
        unet_encoder="mobilenetv2",
        window="fixed",
        polygon_pixels=15,
        views="papers",
        mask_loss="stock",
        cut_masks_to_box=True,
    ),
    "paper-unet": Recipe(
        locator=Schedule(size=640, epochs=100, batch=16, learning_rate=1e-3),
        unet=Schedule(size=128, epochs=100, batch=16, learning_rate=1e-5, cosine_decay=False, weight_decay=0),
        yolo=_DEFAULT.yolo.model_copy(update={"epochs": 0}),
        unet_encoder="mobilenetv2",
        unet_decoder="wide",
        views="papers",
        disc_only=True,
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
        problems = (f"{'.'.join(map(str, each['loc'])) or 'the recipe'}: {each['msg']}" for each in error.errors())
        raise FundusError(f"Cannot set {'; '.join(problems)}.") from error
