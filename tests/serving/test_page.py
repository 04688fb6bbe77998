"""The page, in a real browser. Screenshots go to the folder that FOURFOLD_SCREENSHOTS names."""

import os
import re
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect
from served import (
    PEOPLE,
    assert_same_answers,
    edit_bundle,
    picture,
    rename_in_encoder,
    running,
    wait_for,
)

import fourfold
from fourfold.serving.page.scoring import results_table

pytestmark = pytest.mark.xdist_group("browser")

# The command, in a process that notes and stops any connection or look-up of its own.
WATCHED = """\
import sys
from fourfold.cli.main import main

log = sys.argv.pop(1)

def watch(event, arguments):
    place = {"socket.connect": 1, "socket.getaddrinfo": 0}.get(event)
    if place is not None and "127.0.0.1" not in str(arguments[place]):
        print(event, arguments, file=open(log, "a"))
        raise OSError("no network")

sys.addaudithook(watch)
sys.exit(main())
"""


@pytest.fixture
def opened(browser, tmp_path):
    @contextmanager
    def open_page(bundle):
        log, asked = tmp_path / "connections.log", []
        with (
            running("app", bundle, command=[sys.executable, "-c", WATCHED, log]) as url,
            browser.new_page(viewport={"width": 1200, "height": 800}) as page,
        ):
            wait_for(url)
            page.on("request", lambda request: asked.append(request.url))
            page.goto(url)
            yield page
            expect(page.get_by_test_id("stException")).to_have_count(0)
        assert [each for each in asked if not each.startswith((url, "blob:", "data:"))] == []
        assert not log.exists(), log.read_text()

    return open_page


def part(page, name):
    return page.locator(f'[data-part="{name}"]')


def shoot(page, name):
    if folder := os.environ.get("FOURFOLD_SCREENSHOTS"):
        page.wait_for_timeout(1000)
        page.screenshot(path=Path(folder, f"{name}.png"))


def enter(page, label, text):
    page.get_by_label(label).first.fill(text)
    page.keyboard.press("Enter")


def check_the_table_of_answers(page, source):
    many = pd.DataFrame({"id" * 30: range(418, 0, -1), "code": "007"}).assign(**PEOPLE[0])
    many.assign(street="Große Straße für Müller").to_csv(source, index=False, encoding="cp1252")
    page.locator("input[type=file]").set_input_files(source)
    note = page.get_by_role("status").filter(has_text="many.csv is not UTF-8")
    expect(note).to_have_text(re.compile(r"save it as UTF-8\.$"))
    grid = page.get_by_test_id("stDataFrame")
    expect(grid.locator("table")).to_have_attribute("aria-rowcount", "419")
    expect(grid.locator("th").first).to_have_text("prediction")
    expect(grid.locator("tbody td").nth(4)).to_have_text("007")
    expect(grid.get_by_label("Download as CSV")).to_have_count(0)
    # The grid is a canvas, so a heading is clicked by its place, which a long name widens.
    grid.click(position={"x": 470, "y": 18})
    expect(grid.locator("tbody tr td:nth-child(4)").nth(1)).to_have_text("2")


def test_a_table(opened, bundles, model, tmp_path):
    with opened(bundles["table"]) as page:
        expect(page.get_by_text("(18 to 79)")).to_be_visible()
        enter(page, "age", "19")
        expect(part(page, "reasons")).to_contain_text("age = 19")
        expect(part(page, "prediction")).to_have_text("no")
        enter(page, "age", "95")
        expect(part(page, "prediction")).to_have_text("yes")
        expect(page.get_by_text("Outside the range seen in training")).to_be_visible()
        enter(page, "age", "45")
        enter(page, "income", "")
        page.get_by_role("combobox").fill("Oslo")
        page.keyboard.press("Tab")
        expect(part(page, "reasons")).to_contain_text("city = Oslo")
        page.get_by_role("combobox").fill("New Oslo")  # as a paste does
        expect(page.get_by_role("combobox")).to_have_value("New Oslo")
        page.get_by_role("combobox").fill("Li")
        page.get_by_role("option", name="Lima").click()
        row = {"age": 45, "income": None, "city": "Lima", "member": "no"}
        share = model("table").predict(row)["probability_yes"].item()
        expect(part(page, "probabilities")).to_contain_text(f"yes{share:.1%}")
        expect(part(page, "reasons")).to_contain_text("income = blank")
        expect(part(page, "legend")).to_contain_text("more likely")
        right = model("table").metrics["test"]["accuracy"]
        expect(part(page, "quality")).to_contain_text(f"“left” right {right:.0%} of the time")
        shoot(page, "table")
        page.set_viewport_size({"width": 390, "height": 500})
        expect(part(page, "answer-bar")).to_be_in_viewport()
        page.set_viewport_size({"width": 1200, "height": 800})

        page.get_by_role("tab", name="Score a file").click()
        (source := tmp_path / "narrow.csv").write_text("age,city\n1,Oslo\n")
        page.locator("input[type=file]").set_input_files(source)
        expect(page.get_by_role("alert")).to_contain_text("no columns 'income', 'member'")
        (source := tmp_path / "scan.pdf").write_bytes(b"%PDF\0\0\0")
        page.locator("input[type=file]").set_input_files(source)
        expect(page.get_by_role("alert")).to_have_text(re.compile("^'?scan.pdf"))
        pd.DataFrame(PEOPLE).assign(id=range(4)).to_csv(
            source := tmp_path / "people.csv", index=False
        )
        page.locator("input[type=file]").set_input_files(source)
        expect(page.get_by_text("Predicted 4 rows.")).to_be_visible()
        expect(page.get_by_role("status").filter(has_text="1 in 'city'")).to_be_visible()
        shoot(page, "file")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the predictions").click()
        assert_same_answers(pd.read_csv(download.value.path()), model("table").predict(PEOPLE))

        check_the_table_of_answers(page, tmp_path / "many.csv")

        page.get_by_role("tab", name="Model card").click()
        expect(page.get_by_role("cell", name="ROC AUC")).to_be_visible()
        shoot(page, "card")


def test_an_amount_and_a_column_name_that_looks_like_markup(opened, bundles, tmp_path):
    bundle, name = shutil.copytree(bundles["values"], tmp_path / "bundle"), "<i>a</i> ![b](c.png)"
    rename_in_encoder(bundle, "age", name)
    with opened(bundle) as page:
        expect(page.get_by_text("% interval: ")).to_be_visible()
        expect(page.locator("label", has_text=name)).to_be_visible()
        page.get_by_test_id("stNumberInputField").first.fill("70")
        page.keyboard.press("Enter")
        expect(part(page, "reasons")).to_contain_text(f"{name} = 70")
        expect(page.locator("img, i")).to_have_count(0)
        shoot(page, "values")

        # Streamlit would look up this machine's outside address to judge another origin.
        handshake = {
            "Origin": "http://page.invalid",
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "A" * 22 + "==",
        }
        refused = httpx.get(f"{page.url}_stcore/stream", headers=handshake, trust_env=False)
        assert refused.status_code == 403


def test_it_starts_from_no_rare_category_and_follows_a_retrain(opened, table_copy, tmp_path):
    def with_rare_cities(stored):
        [city] = [each for each in stored["features"] if each["column"]["name"] == "city"]
        state = city["state"]
        state |= {"names": [name or "Kiel" for name in state["names"]]}
        state["shares"] = [0.01] * len(state["names"])
        return stored

    edit_bundle(table_copy, "encoder.json", with_rare_cities)
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/bundles-format-2.tar.xz", tmp_path)
    with opened(table_copy) as page:
        expect(page.get_by_text("Nothing here moves the prediction")).to_be_visible()
        expect(page.get_by_role("combobox")).to_have_value("")
        page.get_by_role("combobox").fill("Atlantis")
        page.keyboard.press("Enter")
        expect(page.get_by_text("nothing like this 'city'")).to_be_visible()
        enter(page, "age", "79")
        expect(part(page, "reasons")).to_have_text(re.compile(r"^age = 79\+\d+\.\d$"))

        shutil.rmtree(table_copy)  # as DVC does before it runs a step
        expect(page.get_by_text("is being replaced")).to_be_visible()
        expect(part(page, "prediction")).to_have_text("yes")
        shutil.copytree(tmp_path / "values", table_copy)
        expect(page.get_by_text("The model has changed")).to_be_visible()
        expect(page.get_by_text("Predicted price")).to_be_visible()
        expect(part(page, "reasons")).to_contain_text("age = 79")
        expect(page.get_by_role("alert")).to_have_count(0)
        page.get_by_label("joined").fill("2020-02-29")  # with no Enter
        expect(part(page, "reasons")).to_contain_text("joined = 2020-02-29")


def test_a_loaded_model_does_not_call_its_successor_damaged(bundles, table_copy):
    model = fourfold.load(table_copy)
    shutil.copytree(bundles["values"], table_copy, dirs_exist_ok=True)
    with pytest.raises(fourfold.FourfoldError, match="holds another model by now"):
        _ = model.metrics


def test_a_table_too_large_to_show_is_cut(model, tmp_path):
    (file := tmp_path / "out.csv").write_text("id,prediction\n" + "12345678901234567890,no\n" * 9)
    table = results_table(model("table"), file, most_cells=10)
    assert table.to_dict("list") == {"prediction": ["no"] * 5, "id": ["12345678901234567890"] * 5}


def test_a_text(opened, bundles):
    with opened(bundles["texts"]) as page:
        page.get_by_label("message").fill("We saw <b>our</b> coach, and the team was very late")
        page.get_by_role("button", name="Predict").click()
        expect(part(page, "prediction")).to_have_text("sport")
        expect(part(page, "reasons")).to_contain_text('"coach"')
        expect(page.locator("mark", has_text="team")).to_be_visible()
        expect(page.locator("b")).to_have_count(0)
        shoot(page, "text")


def test_an_image(opened, bundles, tmp_path):
    with opened(bundles["images"]) as page:
        (path := tmp_path / "broken.png").write_bytes(b"not a picture")
        page.locator("input[type=file]").first.set_input_files(path)
        expect(page.get_by_role("alert")).to_have_text(re.compile("^The file is not an image"))
        (path := tmp_path / "picture.png").write_bytes(picture(1, (30, 40)))
        page.locator("input[type=file]").first.set_input_files(path)
        expect(part(page, "prediction")).to_have_text("green")
        expect(part(page, "reasons")).to_contain_text("column")
        expect(page.get_by_text("As the network sees it")).to_be_visible()
        shoot(page, "image")
