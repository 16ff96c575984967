"""Writes outlines as each tool does. A writer takes a folder and {photograph's stem: (disc, cup)}.

It gives the folder in which that tool keeps the photographs.
"""

import base64
import io
import json
from itertools import groupby

import numpy as np
from PIL import Image

from fundus_demo.core.masks import disc_and_cup, paint

HEIGHT, WIDTH = 200, 240
NAMES = "Optic Disc", "cup"


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray | Image.Image):
        (Image.fromarray(content) if isinstance(content, np.ndarray) else content).save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def regions(outlines):
    return disc_and_cup(paint(*outlines, HEIGHT, WIDTH))


def png_text(array):
    Image.fromarray(array).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def labelme_shape(label, points, kind="polygon", mask=None):
    about = {"group_id": None, "description": "", "flags": {}, "mask": mask}
    return {"label": label, "points": np.asarray(points).tolist(), "shape_type": kind, **about}


def labelme_file(photograph, shapes, **changes):
    size = {"imageHeight": HEIGHT, "imageWidth": WIDTH}
    return (
        {"version": "5.8.1", "flags": {}, "shapes": shapes, "imagePath": photograph, "imageData": None} | size | changes
    )


def labelme(folder, drawn, names=NAMES):
    for stem, outlines in drawn.items():
        shapes = [labelme_shape(name, outline.points) for name, outline in zip(names, outlines, strict=True)]
        save(folder / f"{stem}.json", labelme_file(f"{stem}.jpg", shapes))
    return folder


def labelme_masks_from_windows(folder, drawn):
    for stem, outlines in drawn.items():
        shapes = []
        for name, region in zip(NAMES, regions(outlines), strict=True):
            (top, left), (bottom, right) = np.argwhere(region).min(0), np.argwhere(region).max(0)
            patch = png_text(region[top : bottom + 1, left : right + 1].astype(np.uint8))
            shapes.append(labelme_shape(name, [[left, top], [right, bottom]], "mask", patch))
        save(folder / "json" / f"{stem}.json", labelme_file(f"..\\camera 2\\{stem}.jpg", shapes))
    return folder / "camera 2"


def _coco(drawn, segment, categories):
    images, annotations = [], []
    for number, (stem, outlines) in enumerate(drawn.items(), 1):
        images.append({"id": number, "width": WIDTH, "height": HEIGHT, "file_name": f"{stem}.jpg", "license": 0})
        for category, segmentation in enumerate(segment(outlines), 1):
            about = {"id": len(annotations), "iscrowd": int(isinstance(segmentation, dict)), "bbox": [0, 0, 9, 9]}
            annotations.append({"image_id": number, "category_id": category, "segmentation": segmentation, **about})
    listed = [{"id": number, "name": name, "supercategory": ""} for number, name in categories.items()]
    return {"licenses": [], "info": {}, "categories": listed, "images": images, "annotations": annotations}


def _flat(outlines):
    return [[outline.points.round(2).ravel().tolist()] for outline in outlines]


def cvat_polygons(folder, drawn):
    save(folder / "annotations/instances_default.json", _coco(drawn, _flat, dict(enumerate(NAMES, 1))))
    return folder / "images/default"


def cvat_brush(folder, drawn):
    def runs(outlines):
        disc, cup = regions(outlines)
        counts = ([len(list(run)) for _, run in groupby(region.T.ravel())] for region in (disc & ~cup, cup))
        return [{"counts": each, "size": [HEIGHT, WIDTH]} for each in counts]

    save(folder / "annotations/instances_default.json", _coco(drawn, runs, dict(enumerate(NAMES, 1))))
    return folder / "images"


def roboflow(folder, drawn):
    save(folder / "_annotations.coco.json", _coco(drawn, _flat, {0: "disc-cup", 1: "OD", 2: "OC"}))
    save(folder / "README.roboflow.txt", "Eyes - v1\n==========\n2 images\n")
    return folder


def label_studio_result(kind, name, value):
    size = {"original_width": WIDTH, "original_height": HEIGHT, "image_rotation": 0}
    return {
        **size,
        "value": {**value, kind: [name]},
        "id": name,
        "from_name": "label",
        "to_name": "image",
        "type": kind,
    }


def label_studio_task(stem, *results):
    annotations = [{"id": 1, "result": each, "was_cancelled": False, "ground_truth": False} for each in results]
    upload = f"3fa85f64-{stem}.jpg"
    data = {"image": f"/data/upload/7/{upload.replace(' ', '%20')}"}
    return {"id": 1, "annotations": annotations, "file_upload": upload, "predictions": [], "data": data}


def _percent(outlines):
    values = ({"points": (one.points * 100 / [WIDTH, HEIGHT]).tolist(), "closed": True} for one in outlines)
    return [label_studio_result("polygonlabels", *pair) for pair in zip(NAMES, values, strict=True)]


def label_studio(folder, drawn):
    save(folder / "project-7.json", [label_studio_task(stem, _percent(outlines)) for stem, outlines in drawn.items()])
    return folder / "photos"


def label_studio_min(folder, drawn):
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    tasks = [
        {"image": f"/data/local-files/?d=eyes/{stem}.jpg", "id": 1, "annotator": 1, "annotation_id": 1}
        | {"label": [result["value"] | size for result in _percent(outlines)]}
        for stem, outlines in drawn.items()
    ]
    save(folder / "project-7.json", tasks)
    return folder / "eyes"


def _yolo_lines(folder, drawn, numbers):
    for stem, outlines in drawn.items():
        points = (" ".join(f"{value:.6f}" for value in (one.points / [WIDTH, HEIGHT]).ravel()) for one in outlines)
        save(
            folder / "labels" / f"{stem}.txt",
            "".join(f"{n} {line}\r\n" for n, line in zip(numbers, points, strict=True)),
        )
    save(folder / "labels/nothing drawn.txt", "")
    return folder / "images"


def yolo(folder, drawn):
    save(folder / "data.yaml", "train: ../train/images\nnc: 2\nnames: ['optic-cup', 'optic-disk']\n")
    return _yolo_lines(folder, drawn, (1, 0))


def yolo_without_names(folder, drawn):
    return _yolo_lines(folder, drawn, (1, 0))


def _pictures(name, make, photographs="images"):
    """`make` gives one picture from the numbers 0 outside, 1 rim and 2 cup, or else the disc's and the cup's."""

    def write(folder, drawn):
        for stem, outlines in drawn.items():
            made = make(np.sum(regions(outlines), axis=0, dtype=np.uint8))
            for part, picture in zip(("disc", "cup"), made if isinstance(made, tuple) else [made], strict=False):
                words = {"part": part, "initials": f"O{part[0].upper()}", "drishti": part.replace("disc", "OD")}
                save(folder / name.format(stem=stem, **words), picture)
        return folder / photographs

    return write


def _as(*values, dtype=np.uint8):
    return lambda numbers: np.array(values, dtype)[numbers]


def _indexed(numbers):
    picture = Image.fromarray(numbers)
    picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    return picture


def _apart(numbers):
    return np.uint8(255) * (numbers > 0), np.uint8(255) * (numbers == 2)


def _soft_maps(numbers):
    """Of four raters, two of whom strayed and one of whom fell short."""
    regions = numbers > 0, numbers == 2
    votes = (np.where(one, 3 + np.roll(one, 5, 0), 2 * np.roll(one, 5, 0)) for one in regions)
    return tuple(np.round(each * 255 / 4).astype(np.uint8) for each in votes)


WRITERS = {
    **{
        write.__name__: write
        for write in (
            *(labelme, labelme_masks_from_windows, cvat_polygons, cvat_brush, roboflow),
            *(label_studio, label_studio_min, yolo, yolo_without_names),
        )
    },
    "refuge values in mask/": _pictures("mask/{stem}.bmp", _as(255, 128, 0)),
    "white cup": _pictures("masks/{stem}_mask.png", _as(0, 128, 255)),
    "beside the photograph": _pictures("{stem}.png", _as(0, 1, 2), "."),
    "indexed": _pictures("SegmentationClass/{stem}.png", _indexed, "JPEGImages"),
    "mmsegmentation": _pictures("annotations/{stem}.png", _as(0, 2, 1)),
    "16 bits": _pictures("gt/{stem}.tif", _as(0, 1, 2, dtype=np.uint16)),
    "colour": _pictures("masks/{stem}.jpg.png", _as((0, 0, 0), (255, 0, 0), (0, 0, 255))),
    "transparent": _pictures("{stem}_mask.png", _as((0, 0, 0, 0), (0, 0, 0, 255), (0, 255, 0, 255)), "."),
    "_disc and _cup": _pictures("{stem}_{part}.png", _apart, "."),
    "_OD and _OC": _pictures("masks/{stem}_{initials}.png", lambda numbers: (numbers == 0, numbers != 2)),
    "discs/ and cups/": _pictures("{part}s/{stem}.png", _apart),
    "part first": _pictures("masks/optic_{part}_{stem}.png", _apart),
    "Drishti-GS": _pictures("GT/{stem}/SoftMap/{stem}_{drishti}segSoftmap.png", _soft_maps, "Images/GLAUCOMA"),
    "rim and cup in folders": _pictures("{part}/{stem}.png", lambda numbers: (numbers == 1, numbers == 2)),
}
