import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_pipelines import build, customers

from fourfold.core.charts import Axis
from fourfold.core.disk import read_json
from fourfold.core.paths import PipelinePaths

pytestmark = pytest.mark.xdist_group("report_page")

MARKUP = '<b id=bold>"x"</b>{{ 7 * 7 }}&amp;'


@pytest.fixture
def show(browser):
    """Opens a report, and checks that it fetches nothing and fits the window."""
    with browser.new_context() as context:

        def show(path, width):
            page, requests = context.new_page(), []
            page.on("request", lambda request: requests.append(request.url))
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(path.as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            return page

        yield show


@pytest.mark.parametrize("width", [360, 1200])
@pytest.mark.parametrize(
    ("name", "headings"),
    [
        ("table", {"ROC curve", "Calibration", "Permutation importance", "city"}),
        ("values", {"Residuals", "Prediction intervals", "Permutation importance"}),
        ("texts", {"Confusion matrix", "By class"}),
        ("images", {"Confusion matrix", "Balance of label"}),
    ],
)
def test_each_family_has_a_page_that_starts_with_the_verdict(
    trained_project, show, name, headings, width
):
    paths = PipelinePaths(trained_project, name)
    page = show(paths.report, width)
    assert (
        page.locator("h2").first.inner_text() == read_json(paths.evaluation)["verdict"]["sentence"]
    )
    assert headings <= set(page.locator("h3").all_inner_texts())
    assert page.locator("#learning polyline.main").first.bounding_box()["width"] > 100


def test_the_users_words_stay_text_and_a_search_is_shown(tmp_path, show):
    frame = customers(400).replace({"Lima": MARKUP, "yes": f"={MARKUP}{'long' * 40}"})
    frame = frame.rename(columns={"city": f"city{MARKUP}", "left": f"left{MARKUP}"})
    search = {"space": {"train": {"epochs": [2, 3]}}, "folds": 2}
    paths = build(tmp_path, frame, f"left{MARKUP}", tune=search)
    page = show(paths.report, 360)
    assert page.locator("#bold").count() == 0
    assert f"left{MARKUP}" in page.locator("header").inner_text()
    assert f"city{MARKUP}" in page.locator("h3").all_inner_texts()
    assert page.locator("#search tbody tr").count() == 2
    assert page.locator("#search img").evaluate("image => image.naturalWidth") > 0
    assert not pd.read_csv(paths.predictions)["actual"].str.startswith("=").any()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.floats(-1e12, 1e12).map(lambda x: round(x, 9)), min_size=1, max_size=4))
def test_an_axis_holds_its_values_under_distinct_labels(values):
    axis = Axis.around("", np.array(values))
    places, labels = axis.place(np.array(values)), [label for _, label in axis.ticks]
    assert ((places >= 0) & (places <= 100)).all()
    assert 2 <= len(set(labels)) == len(labels) <= 6
