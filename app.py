"""The Gradio demo: run it, host it as a Space, or mount `demo`. Its layout is in fundus_demo/ui/page.py."""

import sys

from fundus_demo.cli import serve

options = serve.parse(sys.argv[1:] if __name__ == "__main__" else [])
demo = serve.page(options)

if __name__ == "__main__":
    serve.launch(demo, options)
