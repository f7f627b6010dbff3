import re

import pytest

from hetbench.core import hooks
from tests import components_page
from tests.conftest import ROOT, SMALL

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_components_page_is_current():
    assert components_page.PAGE.read_text(encoding="utf-8") == components_page.render()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_plugin_page_has_every_hook_and_a_working_example(run, tmp_path):
    text = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    assert all(name in text for name in vars(hooks) if name.startswith("hetbench_"))
    (tmp_path / "my_method.py").write_text(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0])
    results = run(*SMALL, "plugins=[my_method.py]", "model=lasso,mean_of_first", "model.keep=5,20")
    assert (len(results.sweep.jobs), results.errors) == (3, [])
