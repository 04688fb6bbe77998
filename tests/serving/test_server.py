import io
import json
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest
from fourfold.tasks.commands.rollback import rollback
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from served import (
    FAMILIES,
    PEOPLE,
    assert_same_answers,
    edit_bundle,
    fourfold_command,
    json_rows,
    pictures,
    running,
)
from stand_ins import make_release, write_old_index

import fourfold
from fourfold.core.errors import FourfoldError
from fourfold.core.paths import PipelinePaths
from fourfold.serving import limits
from fourfold.serving.access import check_exposure

pytestmark = pytest.mark.xdist_group("servers")

ROW = PEOPLE[0]


def rows(*items):
    return json.dumps({"rows": items})


BAD_BODIES = {
    "not JSON": ("{rows", 400, "body", None),
    "empty": ("", 400, "body", None),
    "not text": (b'{"rows": "\xff"}', 400, "body", None),
    "nested": ("[" * 100_000, 400, "body", None),
    "no rows": (json.dumps(ROW), 422, "rows", None),
    "a list for a row": (rows(ROW, [1, 2]), 422, "rows", 1),
    "a missing column": (rows({"age": 1, "city": "", "member": ""}), 422, "income", 0),
    "a word for a number": (rows(ROW, ROW, ROW | {"age": "old"}), 422, "age", 2),
    "a word in a long batch": (rows(*[ROW] * 500, ROW | {"age": "old"}), 422, "age", 500),
    "a list for a cell": (rows(ROW | {"city": ["Oslo"]}), 422, "city", 0),
    "a key twice": ('{"rows": [{"age": 1, "age": 2}]}', 422, "age", None),
    "explain in the body": ('{"rows": [], "explain": true}', 422, "explain", None),
    "too many rows": (rows(*[{}] * 10_001), 413, "rows", None),
    "too long a cell": (rows(ROW | {"city": "x" * (limits.CELL_CHARACTERS + 1)}), 413, "city", 0),
}


@pytest.mark.parametrize("case", BAD_BODIES)
def test_bad_input_gets_a_4xx_that_names_the_field(case, server):
    body, status, field, row = BAD_BODIES[case]
    response = server("table").post("/predict", content=body)
    refusal = response.json()
    assert (response.status_code, refusal["field"], refusal["row"]) == (status, field, row)
    assert field in refusal["detail"]


@pytest.mark.parametrize("cell", ["1e999", "NaN", "9" * 400, '"\\ud800"', "true", '"\\u0000"'])
@pytest.mark.parametrize("column", ["age", "city"])
def test_an_odd_cell_is_answered_or_refused_by_name(column, cell, server):
    body = rows(ROW | {column: "CELL"}).replace('"CELL"', cell)
    for address in ("/predict", "/predict?explain=true"):
        response = server("table").post(address, content=body)
        assert response.status_code == 200 or response.json()["field"] == column


def test_a_large_body_is_refused_whether_or_not_it_is_declared(server):
    megabytes = [b" " * (1 << 20)] * ((limits.BODY_BYTES >> 20) + 1)
    for content in (b"".join(megabytes), iter(megabytes)):
        response = server("table").post("/predict", content=content)
        assert (response.status_code, response.json()["field"]) == (413, "body")


def test_no_rows_get_no_predictions(server):
    for family in FAMILIES:
        for address in ("/predict", "/predict?explain=true"):
            assert server(family).post(address, json={"rows": []}).json()["predictions"] == []


def test_reasons_are_given_on_request(server, model):
    answer = server("table").post("/predict?explain=true", json={"rows": PEOPLE}).json()
    expected = model("table").predict(PEOPLE, explain=True)["reasons"].tolist()
    assert [row["reasons"] for row in answer["predictions"]] == expected
    too_many = {"rows": [ROW] * 1_001}
    assert server("table").post("/predict?explain=true", json=too_many).status_code == 413
    assert server("table").post("/predict?explain=why", json=too_many).json()["field"] == "explain"


def test_images_are_uploaded(server, model):
    def upload(*contents):
        files = [("files", (f"{n}.png", content)) for n, content in enumerate(contents)]
        return server("images").post("/predict/images", files=files)

    expected = model("images").predict(pictures())
    assert_same_answers(upload(*pictures()).json()["predictions"], expected)
    refusal = upload(pictures()[0], pictures()[0][:60]).json()
    assert (refusal["field"], refusal["row"]) == ("files", 1)
    assert upload(*[b""] * 257).json()["field"] == "files"
    assert server("images").post("/predict/images", json={}).status_code == 415


def test_a_small_file_of_a_huge_picture_is_refused(server):
    for side, count, row in [(8400, 1, 0), (8000, 9, 7)]:
        Image.new("1", (side, side)).save(file := io.BytesIO(), "PNG")
        files = [("files", ("huge.png", file.getvalue()))] * count
        response = server("images").post("/predict/images", files=files)
        assert (response.status_code, response.json()["row"]) == (413, row)


def test_a_path_or_address_in_a_request_is_never_opened(server, tmp_path):
    (path := tmp_path / "red.png").write_bytes(pictures()[0])
    with socket.create_server(("127.0.0.1", 0)) as bait:
        url = f"http://127.0.0.1:{bait.getsockname()[1]}/red.png"
        for row in [{"image": str(path)}, {"path": str(path)}, {"image": url}, {"image": [url]}]:
            response = server("images").post("/predict", json={"rows": [row]})
            assert (response.status_code, response.json()["field"]) == (422, "image")
            assert "/predict/images" in response.json()["detail"]
        form = server("images").post("/predict/images", files={"files": (None, str(path))})
        assert form.status_code == 422
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()


def test_the_schema_is_made_from_the_models_inputs(server):
    operation = server("table").get("/openapi.json").json()["paths"]["/predict"]["post"]
    row = operation["requestBody"]["content"]["application/json"]["schema"]["properties"]["rows"]
    assert row["items"]["required"] == ["age", "income", "city", "member"]
    assert "from 18 to 79" in row["items"]["properties"]["age"]["description"]
    assert set(row["items"]["properties"]["city"]["examples"]) == {"Lima", "Oslo", "Pune"}
    assert server("table").get("/model").json()["classes"] == ["no", "yes"]


def test_metrics_count_what_was_answered(server):
    def read():
        families = text_string_to_metric_families(server("table").get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    before = read()
    server("table").post("/predict", json={"rows": PEOPLE})
    server("table").post("/predict", json={})
    server("table").get("/made-up-by-a-client")
    gained = {key: value - before.get(key, 0) for key, value in read().items()}
    assert gained["fourfold_rows_total",] == 4
    assert gained["fourfold_unseen_values_total", "city"] == 1
    assert gained["fourfold_requests_total", "/predict", "200"] == 1
    assert gained["fourfold_requests_total", "/predict", "422"] == 1
    assert gained["fourfold_requests_total", "other", "404"] == 1
    assert gained["fourfold_request_seconds_count", "/predict"] == 2


@pytest.mark.parametrize("family", ["table", "texts", "images"])
def test_schemathesis_finds_no_fault(family, server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run"),
            str(server(family).base_url.join("/openapi.json")),
            *("--checks", checks, "--max-examples", "40", "--generation-deterministic"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "passed" in done.stdout


def test_any_address_but_loopback_needs_a_good_token():
    for host in ("127.0.0.1", "localhost", "::1"):
        check_exposure(host, None)
    for host in ("0.0.0.0", "::", "", "models.invalid"):
        with pytest.raises(FourfoldError, match="needs a token"):
            check_exposure(host, None)
        with pytest.raises(FourfoldError, match="short enough to guess"):
            check_exposure(host, "secret")
        check_exposure(host, "s" * 16)


def test_a_token_guards_all_but_health(bundles):
    token = "a-token-for-this-test"
    with (
        running("serve", bundles["table"], token=token) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        assert client.get("/health").json()["status"] == "ok"
        for wrong in ({}, {"Authorization": f"Bearer {token}x"}, {"Authorization": b"Bearer \xff"}):
            assert client.post("/predict", content=rows(ROW), headers=wrong).status_code == 401
        for address in ("/model", "/metrics", "/openapi.json"):
            assert client.get(address).status_code == 401
        client.headers.update({"Authorization": f"Bearer {token}", "Host": "models.invalid"})
        assert client.post("/predict", content=rows(ROW)).status_code == 200
        assert "token" in client.get("/openapi.json").json()["components"]["securitySchemes"]


def test_without_a_token_only_local_names_are_answered(server):
    for host, status in {"localhost:1": 200, "[::1]": 200, "page.invalid": 403, "[": 403}.items():
        assert server("table").get("/model", headers={"Host": host}).status_code == status


def test_a_port_in_use_is_explained(bundles, server):
    done = fourfold_command("serve", bundles["table"], "--port", server("table").base_url.port)
    assert (done.returncode, "Choose another with --port" in done.stderr) == (1, True)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_switch_of_release_drops_no_request(bundles, tmp_path):
    (tmp_path / "params.yaml").touch()
    expected = {}

    def release(threshold):
        bundle = shutil.copytree(bundles["table"], tmp_path / str(threshold))
        edit_bundle(bundle, "decision.json", lambda stored: stored | {"threshold": threshold})
        predictor = fourfold.load(bundle)
        expected[predictor.manifest.id] = predictor.predict(ROW)["prediction"].item()
        make_release(tmp_path, bundle=bundle)
        return predictor.manifest.id

    first, stop, answers = release(0.0), Event(), []
    with running("serve", "model@released", cwd=tmp_path) as url, ThreadPoolExecutor() as pool:

        def ask():
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                while not stop.wait(0.005):
                    answer = client.post("/predict", content=rows(ROW)).raise_for_status().json()
                    answers.append((answer["model"]["id"], answer["predictions"][0]["prediction"]))

        def wait_for(model):
            wait_until(lambda: answers and answers[-1][0] == model)

        clients = [pool.submit(ask) for _ in range(4)]
        try:
            wait_for(first)
            wait_for(second := release(1.0))
            rollback(PipelinePaths(tmp_path, "model"))
            wait_for(first)
        finally:
            stop.set()
        for client in clients:
            client.result()
    assert set(answers) == {(first, "yes"), (second, "no")} <= set(expected.items())


def test_the_server_follows_another_model_under_the_same_number(bundles, tmp_path):
    (tmp_path / "params.yaml").touch()
    models = {name: fourfold.load(bundles[name]).manifest.id for name in ("table", "values")}
    home = write_old_index(tmp_path, [models["table"]], [1])
    shutil.copytree(bundles["table"], home / "1/bundle")
    with (
        running("serve", "model@released", cwd=tmp_path) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
    ):

        def ask():
            return client.post("/predict", content=rows(ROW))

        assert ask().json()["model"]["id"] == models["table"]
        write_old_index(tmp_path, [models["values"]], [1])  # as `git checkout` does
        wait_until(lambda: "failed" in client.get("/metrics").text)
        assert ask().json()["model"]["id"] == models["table"]  # until the other is pulled
        shutil.copytree(bundles["values"], home / "1/bundle", dirs_exist_ok=True)
        wait_until(lambda: ask().json()["model"]["id"] == models["values"])


def test_clients_at_once_each_get_their_own_answer(server, model):
    texts = [row["message"] for row in json_rows("texts")]
    expected = model("texts").predict(texts)

    def ask(number):
        batch = [{"message": texts[number % 4]}] * (1 + 100 * (number % 3))
        answer = server("texts").post("/predict", json={"rows": batch}).json()
        return answer["predictions"][-1]

    server("texts")
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(ask, range(48)))
    assert_same_answers(answers, expected.iloc[[0, 1, 2, 3] * 12].reset_index(drop=True))
