import csv
import itertools

import cv2
import pytest

from fundus_demo.images import write_image
from fundus_demo.masks import paint


@pytest.fixture(scope="session")
def make_dataset(pixels, ellipse):
    """Writes an image folder from the example, with rough elliptical masks. The last cup of a split is unlabelled."""

    def make(folder, **counts):
        small = cv2.resize(pixels, (470, 470), interpolation=cv2.INTER_AREA)
        tints = itertools.count()  # no photograph may be in two splits
        for split, count in counts.items():
            rows = [("image_file_name", "mask_file_name", "id")]
            for number in range(count):
                cup = ellipse(77, 213, 14 + number, 15) if number < count - 1 else None
                rows.append((f"images/{number}.jpg", f"masks/{number}.png", f"{split}{number}"))
                write_image(folder / split / rows[-1][0], cv2.add(small, (next(tints), 0, 0, 0)))
                write_image(folder / split / rows[-1][1], paint(ellipse(75, 213, 33, 37), cup, 470, 470))
            with (folder / split / "metadata.csv").open("w", newline="") as file:
                csv.writer(file).writerows(rows)
        return folder

    return make
