"""Takes the README's picture of the page, on the example: `python -m trainer.evaluation.screenshot FILE.jpg`."""

import shutil
import sys

from trainer.evaluation.page_timing import browsing


def main(path: str) -> None:
    with browsing(shutil.which("chromium") or "chromium", "serve") as page:
        page.set_viewport_size({"width": 1140, "height": 740})
        page.get_by_role("button", name="Try the example").click()
        page.locator("#unet img").wait_for()
        page.wait_for_timeout(1000)  # Gradio fades a picture in
        page.mouse.move(0, 0)
        models = page.locator("#models").bounding_box()
        assert models
        bottom = models["y"] + models["height"] + 8
        page.screenshot(path=path, quality=80, full_page=True, clip={"x": 0, "y": 0, "width": 1140, "height": bottom})


if __name__ == "__main__":
    main(*sys.argv[1:])
