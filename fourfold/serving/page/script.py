"""The file that Streamlit runs on every change to the page."""

import sys

if __name__ == "__main__":
    from fourfold.serving.page.following import FOLLOWERS
    from fourfold.serving.page.view import show_page

    show_page(FOLLOWERS[sys.argv[1]])
