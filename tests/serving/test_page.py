"""The page, in a real browser. Screenshots go to the folder that FOURFOLD_SCREENSHOTS names."""

import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect
from served import PEOPLE, assert_same_answers, picture, rename_in_encoder, running, wait_for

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
        page.get_by_role("combobox").click()
        page.get_by_role("option", name="Lima").click()
        row = {"age": 45, "income": None, "city": "Lima", "member": "no"}
        share = model("table").predict(row)["probability_yes"].item()
        expect(part(page, "probabilities")).to_contain_text(f"yes{share:.1%}")
        expect(part(page, "reasons")).to_contain_text("income = blank")
        shoot(page, "table")

        page.get_by_role("tab", name="Score a file").click()
        (source := tmp_path / "narrow.csv").write_text("age,city\n1,Oslo\n")
        page.locator("input[type=file]").set_input_files(source)
        expect(page.get_by_role("alert")).to_contain_text("no columns 'income', 'member'")
        pd.DataFrame(PEOPLE).assign(id=range(4)).to_csv(
            source := tmp_path / "people.csv", index=False
        )
        page.locator("input[type=file]").set_input_files(source)
        expect(page.get_by_text("Predicted 4 row(s). 1 cell(s)")).to_be_visible()
        shoot(page, "file")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the predictions").click()
        assert_same_answers(pd.read_csv(download.value.path()), model("table").predict(PEOPLE))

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
        expect(page.get_by_role("alert")).to_contain_text("is not an image")
        (path := tmp_path / "picture.png").write_bytes(picture(1, (30, 40)))
        page.locator("input[type=file]").first.set_input_files(path)
        expect(part(page, "prediction")).to_have_text("green")
        expect(part(page, "reasons")).to_contain_text("column")
        expect(page.get_by_text("As the network sees it")).to_be_visible()
        shoot(page, "image")
