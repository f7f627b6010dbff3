import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetbench.components.data.files import Files
from hetbench.components.data.public import conversions, datasets
from hetbench.core.errors import UserError
from hetbench.testing import check_component


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Interrupted(Quiet):
    def copyfile(self, source, target):
        target.write(source.read(10))


@contextmanager
def serving(folder, handler=Quiet):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("data", "copy", "study"),
    [
        (
            datasets.Mskcc,
            "mskcc_mirna_ovarian",
            [
                "experiment=normalization",
                "handling=HE11Asso11",
                "signal=moderate",
                "preprocessor=median",
            ],
        ),
        pytest.param(
            datasets.Ovarian,
            "ovarian_11studies",
            ["experiment=heterogeneity", "model=mas_o_menos", "scenario=baseline"],
            marks=pytest.mark.exhaustive,  # parsing its R file takes half a minute
        ),
        (
            datasets.Breast,
            "breast_5studies_7genes",
            ["experiment=heterogeneity", "model=ridge", "scenario=balanced"],
        ),
        (
            datasets.GutT2d,
            "gut_t2d_3studies",
            ["experiment=heterogeneity_binary", "model=mas_o_menos", "scenario=same_model"],
        ),
        (
            datasets.Bladder,
            "bladder_competing",
            ["experiment=stability", "validation.samples=5", "model.mandatory=[age]"],
        ),
    ],
)
def test_a_named_set_equals_its_converted_copy_and_runs(real_data, run, data, copy, study):
    with serving(real_data / "upstream") as mirror:
        ours = data(mirror=mirror).load().cohort
    theirs = Files(path=str(real_data / copy)).load().cohort
    for name in ("samples", "features", "study"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    # The copies hold single precision, and an imputed median may round either way.
    np.testing.assert_allclose(ours.x, theirs.x, rtol=np.finfo(np.float32).eps)
    assert ours.outcome.value == pytest.approx(theirs.outcome.value, rel=1e-5)  # 6 digits
    assert np.array_equal(ours.outcome.status, theirs.outcome.status)
    pd.testing.assert_frame_equal(
        *(pd.DataFrame(cohort.covariates) for cohort in (ours, theirs)), atol=1e-4
    )
    check_component(data())  # from the cache: the server is gone
    assert not run(*study, f"data={data.component_name}", "replicates=1", "analysis=none").errors


@pytest.mark.parametrize(
    ("handler", "message"), [(Quiet, "damaged"), (Interrupted, "Cannot download.*put it at")]
)
def test_a_bad_download_leaves_no_cache(handler, message):
    wrong = Path("site", datasets.Breast.upstream.path)
    wrong.parent.mkdir(parents=True)
    wrong.write_bytes(b"not the file" * 1000)
    with serving("site", handler) as mirror, pytest.raises(UserError, match=message):
        datasets.Breast(mirror=mirror).load()
    assert not [path for path in Path("cache").rglob("*") if path.is_file()]


def test_the_handling_table_is_checked_against_its_layout(monkeypatch):
    slide = np.arange(192) // 8 + 1
    table = pd.DataFrame(np.zeros((192, 3524))).assign(
        technician=1 + (slide > 10), slide=slide, batch=1
    )
    monkeypatch.setattr(conversions, "read_r", lambda _: {"he": table})
    samples, effects = conversions.mskcc_handling(Path("he.RData"))
    assert (effects.shape, sum(samples["split"] == "train")) == ((192, 3523), 96)
    table = table.drop(columns="slide")
    with pytest.raises(UserError, match="expected table"):
        conversions.mskcc_handling(Path("he.RData"))
