"""Every route reads the same rows, under the same names, and gives the same columns."""

import json

import httpx
import numpy as np
import pandas as pd
import pytest
from served import (
    MESSAGES,
    PEOPLE,
    assert_same_answers,
    fourfold_command,
    pictures,
    rename_in_encoder,
    running,
)

import fourfold
from fourfold import FourfoldError
from fourfold.data.encoder import Encoder
from fourfold.model.batch import predict_file
from fourfold.model.heads import heads_of
from fourfold.model.model import Model
from fourfold.targets.classes import ManyClasses
from fourfold.targets.decision import Decision

pytestmark = pytest.mark.xdist_group("servers")


def routes(model, client, frame, folder):
    """A call for each way in which these rows can reach a model."""
    records = json.loads(frame.to_json(orient="records"))
    frame.to_csv(folder / "rows.csv", index=False)
    frame.to_json(folder / "rows.jsonl", orient="records", lines=True)
    frame.to_parquet(folder / "rows.parquet")
    frame.to_excel(folder / "rows.xlsx", index=False)

    def over_http():
        answer = client.post("/predict", json={"rows": records})
        if answer.status_code == 422:
            raise FourfoldError(answer.json()["detail"])
        return answer.json()["predictions"]

    def as_the_command():
        predict_file(model, folder / "rows.csv", folder / "out.csv")
        return pd.read_csv(folder / "out.csv")

    forms = [frame, records, frame.to_dict("list"), *sorted(folder.glob("rows.*"))]
    return [over_http, as_the_command, *(lambda data=data: model.predict(data) for data in forms)]


def test_cells_and_names_may_be_spelt_in_any_way(model, server, tmp_path):
    frame = pd.DataFrame(
        {
            " AGE": ["75", " 19 ", "NA", "5e1"],
            "In_come": ["41.5", "60", "", "48.250"],
            "C ity": ["LIMA", "oslo ", "", "Atlantis"],
            "member_": [True, False, None, False],
        }
    )
    for route in routes(model("table"), server("table"), frame, tmp_path):
        assert_same_answers(route(), model("table").predict(PEOPLE))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["age", "b", "c", "d"], "no columns 'income', 'city', 'member', which"),
        (["age_", "a_ge", "city", "member"], "'age_', 'a_ge' could each be the model's 'age'"),
    ],
)
def test_every_route_refuses_alike(names, message, model, server, tmp_path):
    frame = pd.DataFrame(PEOPLE[:2]).set_axis(names, axis=1)
    for route in routes(model("table"), server("table"), frame, tmp_path):
        with pytest.raises(FourfoldError, match=message):
            route()


def test_a_column_answers_for_one_input_only(table_copy, model):
    rename_in_encoder(table_copy, "income", "a_ge")
    frame, alike = pd.DataFrame(PEOPLE), fourfold.load(table_copy)
    given = alike.predict(frame.rename(columns={"income": "A_GE", "age": "Age"}))
    assert_same_answers(given, model("table").predict(frame))
    with pytest.raises(FourfoldError, match="no column 'a_ge'"):
        alike.predict(frame)


def test_twin_columns_are_told_apart_on_every_route(table_copy, model, tmp_path):
    rename_in_encoder(table_copy, "income", "age (2)")
    twins, expected = fourfold.load(table_copy), model("table").predict(PEOPLE)
    frame = pd.DataFrame(PEOPLE).set_axis(["age", "age", "city", "member"], axis=1)
    frame.assign(id=1).to_csv(path := tmp_path / "twins.csv", index=False)
    records = json.loads(pd.read_csv(path).to_json(orient="records"))
    for data in (path, frame, pd.read_csv(path), records):
        assert_same_answers(twins.predict(data), expected)
    with running("serve", table_copy) as url:
        answer = httpx.post(f"{url}/predict", json={"rows": records}, trust_env=False, timeout=60)
    assert_same_answers(answer.json()["predictions"], expected)


def test_predict_takes_a_path(model, tmp_path):
    pd.DataFrame(PEOPLE).assign(id=1).to_csv(path := tmp_path / "new.csv", index=False)
    expected = model("table").predict(PEOPLE, explain=True)
    for data in (path, str(path), tmp_path):
        given = model("table").predict(data, explain=True)
        assert_same_answers(given, expected)
        assert given.attrs["unseen"] == {"city": 1}
    path.write_text("age,income,city,member\n")
    assert model("table").predict(path).shape == (0, 3)
    for wrong in ("nowhere.csv", "x" * 5000, "a\0b"):
        with pytest.raises(FourfoldError, match="no file or folder"):
            model("table").predict(wrong)


def test_a_string_is_a_text_even_if_it_names_a_file(model, tmp_path):
    pd.DataFrame({"Message": MESSAGES, "id": 1}).to_csv(path := tmp_path / "new.csv", index=False)
    predict = model("texts").predict
    assert_same_answers(predict(path), predict(MESSAGES))
    assert_same_answers(predict(str(path)), predict([str(path)]))


def test_a_folders_answers_are_under_its_images_names(model, tmp_path):
    for name, content in zip("abc", pictures(), strict=True):
        (tmp_path / f"{name}.png").write_bytes(content)
    labels = model("images").predict(str(tmp_path))["prediction"]
    assert labels.to_dict() == {"a.png": "red", "b.png": "green", "c.png": "blue"}
    (table := tmp_path / "list.csv").write_text("id,Path\n1,c.png\n")
    assert model("images").predict(table)["prediction"].to_dict() == {0: "blue"}


def test_many_classes_have_a_confidence_and_can_be_cut_to_the_top(model, server, bundles, tmp_path):
    whole, top = model("texts").predict(MESSAGES), model("texts").predict(MESSAGES, top=2)
    shares = whole.filter(like="probability_").rename(columns=lambda name: name.split("_")[1])
    assert whole.columns.tolist()[:3] == ["prediction", "confidence", "probability_food"]
    assert whole["confidence"].equals(shares.max(axis=1))
    ranks = ["top_1", "top_1_probability", "top_2", "top_2_probability"]
    assert top.columns.tolist() == ["prediction", "confidence", *ranks]
    assert top["top_1"].tolist() == whole["prediction"].tolist()
    assert top["top_2"].tolist() == shares.columns[np.argsort(shares.to_numpy())[:, -2]].tolist()
    assert top["top_2_probability"].equals(shares.median(axis=1))
    assert model("texts").predict([], top=99).columns[-1] == "top_3_probability"

    rows = [{"message": text, "id": 1} for text in MESSAGES]
    answer = server("texts").post("/predict?top=2", json={"rows": rows}).json()["predictions"]
    assert list(answer[0]) == top.columns.tolist()
    assert_same_answers(answer, top)
    pd.DataFrame(rows).to_csv(source := tmp_path / "in.csv", index=False)
    fourfold_command("predict", bundles["texts"], source, "--top", 2, "-o", tmp_path / "out.csv")
    assert_same_answers(pd.read_csv(tmp_path / "out.csv"), top)


def test_a_wrong_top_is_explained(model, server):
    for top in (0, -1, 1.5, "x", True):
        with pytest.raises(FourfoldError, match="a whole number from 1"):
            model("texts").predict("soup", top=top)
        answer = server("texts").post(f"/predict?top={top}", json={"rows": []})
        assert (answer.status_code, answer.json()["field"]) == (422, "top")
    with pytest.raises(FourfoldError, match="this model has none"):
        model("values").predict(PEOPLE, top=1)


def test_a_thousand_classes_are_answered_in_small_pieces(model, tmp_path):
    encoder, target = model("table").encoder, ManyClasses("shop", list(range(1000)))
    encoder = Encoder(encoder.features, [target], encoder.form, [])
    weights = np.random.default_rng(0).normal(size=(encoder.layout.features, 1000))
    many = Model(encoder, [(lambda inputs: target.activate(inputs["features"] @ weights), 1.0)])
    (frame := pd.DataFrame(PEOPLE[:2] * 1500)).to_csv(path := tmp_path / "in.csv", index=False)
    assert max(len(piece.shown) for piece in many.pieces(path, explain=False)) <= 1000
    assert_same_answers(many.predict(path, top=3), many.predict(frame, top=3))


def test_each_of_several_targets_has_its_own_confidence():
    heads = heads_of([ManyClasses(name, [1, 2, 3]) for name in "ab"], [Decision()] * 2)
    assert [head.columns[1] for head in heads] == ["confidence_a", "confidence_b"]
    leaning = heads[0]._replace(decision=Decision(class_weights=[1, 1, 9]))
    answer = leaning.answer(np.array([[0.5, 0.3, 0.2]]))
    assert (answer["prediction_a"], answer["confidence_a"]) == (3, 0.2)
