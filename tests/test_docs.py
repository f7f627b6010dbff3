import re

import pytest

from hetbench import api, testing
from hetbench.core import hooks
from tests import components_page, reference_page
from tests.conftest import ROOT, SMALL

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def links_in(page):
    """Each link's file, and the heading that it names, if any."""
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / (file or page.name)).resolve(), anchor) for file, anchor in links]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.mark.parametrize("generator", [components_page, reference_page], ids=lambda g: g.PAGE.name)
def test_a_generated_page_is_current(generator):
    remedy = f"Run: python -m {generator.__name__}"
    assert generator.PAGE.read_text(encoding="utf-8") == generator.render(), remedy


def test_the_reference_has_every_public_name():
    text = reference_page.PAGE.read_text(encoding="utf-8")
    assert [name for name in (*api.__all__, *testing.__all__) if f"`{name}`" not in text] == []
    assert " object at " not in text


def test_the_index_has_every_page():
    index = ROOT / "docs" / "README.md"
    listed = {index, ROOT / "README.md", *(file for file, _ in links_in(index))}
    assert set(PAGES) - listed == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in links_in(page):
        assert file.exists()
        assert not anchor or anchor in anchors_in(file)


def test_the_plugin_page_has_every_hook_and_a_working_example(run, tmp_path):
    text = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    assert all(name in text for name in vars(hooks) if name.startswith("hetbench_"))
    (tmp_path / "my_method.py").write_text(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0])
    results = run(*SMALL, "plugins=[my_method.py]", "model=lasso,mean_of_first", "model.keep=5,20")
    assert (len(results.sweep.jobs), results.errors) == (3, [])
