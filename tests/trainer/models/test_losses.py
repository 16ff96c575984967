import pytest
import torch

from trainer.models.losses import focal_eiou, outline_loss


@pytest.mark.parametrize(
    ("predicted", "true", "gamma", "expected"),
    [
        ((0, 0, 2, 2), (0, 0, 2, 2), 0.5, 0),
        # IoU 1/7; centres 2 apart squared, in a 3 x 3 hull; equal sides.
        ((0, 0, 2, 2), (1, 1, 3, 3), 0.5, (1 / 7) ** 0.5 * (6 / 7 + 2 / 18)),
        # IoU 1/4; one centre; each side 2 short in a 4 x 4 hull.
        ((1, 1, 3, 3), (0, 0, 4, 4), 0.5, 0.5 * (3 / 4 + 4 / 16 + 4 / 16)),
        # IoU 4/10; centres (1, 0.5) apart in a 4 x 3 hull; widths differ by 2, heights by 1.
        ((0, 0, 4, 2), (0, 0, 2, 3), 0.5, 0.4**0.5 * (0.6 + 1.25 / 25 + 4 / 16 + 1 / 9)),
        # Apart: plain EIoU still pulls, and the focal weight is zero.
        ((0, 0, 1, 1), (3, 0, 4, 1), 0, 1 + 9 / 17),
        ((0, 0, 1, 1), (3, 0, 4, 1), 0.5, 0),
    ],
)
def test_focal_eiou_matches_values_worked_out_by_hand(predicted, true, gamma, expected):
    assert focal_eiou(torch.tensor(predicted), torch.tensor(true), gamma).item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("shift", "pulled"), [(0.5, True), (1.9, True), (5, False)])
def test_the_gradient_is_finite_and_never_pushes_boxes_apart(shift, pulled):
    offset, box = torch.tensor(float(shift), requires_grad=True), torch.tensor([0.0, 0, 2, 2])
    focal_eiou(box + offset * torch.tensor([1, 0, 1, 0]), box, 0.5).backward()
    assert offset.grad > 0 if pulled else offset.grad == 0


def test_an_unlabelled_cup_is_not_taught_as_absent():
    regions = torch.zeros(1, 2, 8, 8, dtype=torch.bool)
    regions[0, 0, 2:6, 2:6] = True
    logits = torch.zeros(1, 2, 8, 8, requires_grad=True)
    outline_loss(logits, regions, torch.tensor([[True, False]])).backward()
    assert logits.grad[0, 0].ne(0).all(), "the disc is taught everywhere, outside its box too"
    assert logits.grad[0, 1].eq(0).all()
