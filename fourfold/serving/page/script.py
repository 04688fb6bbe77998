"""The file that Streamlit runs on every change to the page."""

import sys
from pathlib import Path

if __name__ == "__main__":
    from fourfold.serving.page.view import show_page

    show_page(Path(sys.argv[1]))
