import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_pipelines import build, customers

from fourfold.core.charts import Axis
from fourfold.core.disk import read_json
from fourfold.core.paths import PipelinePaths
from fourfold.core.wording import told_apart

pytestmark = pytest.mark.xdist_group("report_page")

MARKUP = '<b id=bold>"x"</b>{{ 7 * 7 }}&amp;'
LONG = "answer_to_the_question_numbered_in_the_long_survey_"
# Whatever hides a part of itself, with no sign that it scrolls.
CUT_OFF = """async () => {
    await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    return [...document.querySelectorAll(".scroll")]
        .filter(each => each.checkVisibility() && each.scrollWidth > each.clientWidth)
        .filter(each => !getComputedStyle(each, "::before").content.includes("Scroll"))
        .map(each => each.innerText);
}"""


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
    assert page.locator(".ranges").count() == page.locator(".ranges .axis").count()
    assert " to " in page.locator(".verdict .ranges").inner_text()
    assert page.locator(".matrix .title").all_inner_texts() in ([], ["Predicted", "Actual"])
    assert page.evaluate(CUT_OFF) == []


def test_a_text_report_shows_each_topics_own_words(trained_project, show):
    page = show(PipelinePaths(trained_project, "texts").report, 360)
    lists = page.locator(".telling > div").all()
    leading = {e.locator("dt").inner_text(): e.locator("mark").all_inner_texts()[:4] for e in lists}
    assert {topic: set(words) for topic, words in leading.items()} == {
        "food": {"bread", "soup", "salt", "oven"},
        "sport": {"goal", "match", "team", "coach"},
        "travel": {"train", "hotel", "ticket", "map"},
    }


def test_an_image_report_frames_regions_of_each_class(trained_project, show):
    page = show(PipelinePaths(trained_project, "images").report, 360)
    assert set(page.locator(".regions + p b").all_inner_texts()) == {"red", "green", "blue"}
    first = page.locator(".regions").first
    picture, frame = (first.locator(part).first.bounding_box() for part in ("img", "i.for"))
    for start, size in (("x", "width"), ("y", "height")):
        assert frame[size] == pytest.approx(picture[size] / 4, abs=1)
        assert 0 <= round(frame[start] - picture[start]) < picture[size]


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """A wide table with little to learn, and a network that learns it by heart."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(300, 110)).round(2)).add_prefix(LONG)
    frame["cabin"] = ["A"] * 100 + ["B"] * 100 + [f"C{number // 2}" for number in range(100)]
    frame["left"] = random.choice(["yes", "no"], 300)
    frame.iloc[1] = frame.iloc[0]
    frame["customer_id"] = [f"K{7 * number}" for number in range(300)]
    frame["remark"] = [None] * 231 + ["fine"] * 69
    frame["fixed"] = 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLUMNS", "30")
        return frame, build(tmp_path_factory.mktemp("noisy"), frame, data={"drop": ["remark"]})


def rows_of(table):
    return [text.split("\t") for text in table.locator("tbody tr").all_inner_texts()]


def test_overfitting_is_named_and_measured(noisy, show):
    learning = show(noisy[1].report, 1200).locator("#learning")
    assert "the network was overfitting" in learning.locator("figure").first.inner_text()
    assert "memorised its training data" in learning.locator(".gaps").inner_text()
    cells = learning.locator(".gaps tbody tr").first.locator("td").all_inner_texts()
    training, held_out, test = (float(cell.split()[0]) for cell in cells)
    metrics = read_json(noisy[1].metrics)
    assert training > 0.95
    assert held_out == pytest.approx(metrics["validation"]["roc_auc"], abs=1e-3)
    assert test == pytest.approx(metrics["test"]["roc_auc"], abs=1e-3)


def test_every_column_is_listed_as_it_is(noisy, show):
    frame, paths = noisy
    data = show(paths.report, 360).locator("#data")
    data.get_by_text("The other 72").click()
    used, left_out = map(rows_of, data.locator(".columns").all())
    assert [row[0] for row in used + left_out] == list(frame)
    assert "52 values; the network keeps 2," in used[-2][1]
    assert [row[1:3] for row in left_out] == [
        ["identifies rows", "0%"],
        ["listed under data.drop", "77.0%"],
        ["constant", "0%"],
    ]
    assert data.locator("dt:text('Duplicates') + dd").inner_text() == "0"
    assert "1 row(s) look the same to the model" in data.inner_text()
    data.page.get_by_text("Layer by layer").click()
    assert data.page.evaluate(CUT_OFF) == []


def test_a_mistake_names_its_row_and_no_name_is_cut(noisy, show):
    frame, paths = noisy
    page = show(paths.report, 1200)
    heading = page.locator("#mistakes th").all_inner_texts()
    assert heading[:3] == ["customer_id", "Line in the file", "Actual"]
    assert set(heading[4:]) <= set(frame)
    rows = rows_of(page.locator("#mistakes"))
    assert len(rows) == 10
    for identifier, line, actual, *_ in rows:
        assert frame.loc[int(line) - 2, ["customer_id", "left"]].tolist() == [identifier, actual]
    layers = page.locator("#network pre").text_content().splitlines()
    assert ["hidden_1", "Dense", "8"] in [line.split()[:3] for line in layers]
    assert layers[-1].split() == ["total", f"{read_json(paths.metrics)['parameter_count']:,}"]


@given(st.lists(st.text("ab ", max_size=14), max_size=6))
@settings(derandomize=True, deadline=None)
def test_shortened_names_stay_apart(names):
    assert len(set(told_apart(names, 7))) == len(set(names))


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
