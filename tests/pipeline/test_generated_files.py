from generated_files import TABLES, generated_files

from fourfold.params.schema import params_schema


def test_generated_files_are_current():
    files = generated_files().items()
    stale = [path.name for path, text in files if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run `make generated`."


def test_the_settings_page_covers_every_section():
    assert set(params_schema()["$defs"]) - {"Pipeline"} <= set(TABLES.values())
