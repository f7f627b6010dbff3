from pathlib import Path

import numpy as np
import pytest

from hetbench.core.errors import UserError, collecting_notes
from hetbench.io.signatures import read_signatures
from tests.conftest import ROOT

CASES = ROOT / "tests/cases/weights_wrong_column"


def read_weights(path):
    (weights,) = read_signatures(path).values()
    return weights


def weights_in(text):
    Path("w.csv").write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
    with collecting_notes():
        return read_weights(Path("w.csv"))


@pytest.mark.parametrize("file", ["right.csv", "endash.csv", "ci.csv"])
def test_the_coefficient_is_taken(file):
    assert read_weights(CASES / file) == {"TP53": 1, "EGFR": 1, "HLA-A": -1}


def test_hazard_ratios_are_logged_and_that_is_said():
    with pytest.warns(UserWarning, match="logarithms of the column HR"):
        weights = read_weights(CASES / "hr.csv")
    assert list(weights.values()) == pytest.approx(np.log([2.7, 2.7, 0.37, 1]))


def test_ids_are_no_weights():
    with pytest.raises(UserError, match="no column that clearly holds weights"):
        read_weights(CASES / "direction.csv")


@pytest.mark.parametrize(
    "text",
    [
        "A,0.5 / B,-2",
        ",coef,exp(coef),se(coef),z,Pr(>|z|) / A,0.5,1.6,0.1,5,0.01 / B,-2,0.1,1,-2,0.04",
        ",Gene,Coef / 1,A,0.5 / 2,B,-2",
        ",s1 / (Intercept),3 / A,0.5 / B,-2",
        "term,estimate,std.error,p.value / A,0.5,0.1,0.01 / B,-2,1,0.04",
        "Entrez,Gene symbol,β,P / 7157,A,0.5*,<0.001 / 1956,B,−2,0.04",
        "gene;log(HR);p / A;0,5;0,01 / B;-2,0;0,04",
        "feature,weight,kind / A,0.5,feature / B,-2,feature / (baseline at 5),1,baseline"
        " / A,3,competing feature",
    ],
)
def test_tables_as_they_are_printed(text):
    assert weights_in(text) == {"A": 0.5, "B": -2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,q / A,0.01 / B,0.2", "no column"),
        ("A,7157 / B,1956", "no column"),
        ("term,estimate,p.value / A,1.6,0.01 / B,0.4,0.04", "no column"),
        ("gene,log10p / A,-3 / B,-2", "no column"),
        ("gene,coef,p / A,high,0.01 / B,2,0.04", "A have no usable weight"),
        ("gene,coef,beta / A,1,2 / B,2,1", "could each be"),
        ("gene,HR / A,-0.5 / B,2", "holds no ratios"),
        ("gene,coef / A,1 / A,2", "more than once"),
    ],
)
def test_doubt_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        weights_in(text)


def signatures_in(name, text):
    Path(name).write_text(text.replace(" / ", "\r\n") + "\r\n", encoding="utf-8-sig")
    with collecting_notes():
        return read_signatures(Path(name))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.gmt", "one\thttp://example.org\tA\tB\tA\t / two\t\tC / "),
        ("s.csv", "set,signature,gene / cancer,one,A / cancer,one,B / other,two,C"),
        ("s.csv", "gs_name,entrez_gene,gene_symbol / one,1,A / one,2,B / two,3,C"),
        ("s.csv", "Signature,Gene / one,A / ,B / two,C"),
        ("s.csv", "one,two / A,C / B,"),
    ],
)
def test_many_gene_lists(name, text):
    assert signatures_in(name, text) == {"one": ("A", "B"), "two": ("C",)}


@pytest.mark.parametrize(
    "text",
    [
        "signature,gene,weight / one,A,0.5 / two,B,3 / one,B,-2",
        "gene,coef,p,model / A,0.5,0.1,one / B,-2,0.1,one / B,3,0.2,two",
        "gene,one,two / A,0.5, / B,-2,3",
        "gene;one;two / A;0,5;0 / B;-2;3",
    ],
)
def test_many_weighted_signatures(text):
    assert signatures_in("s.csv", text) == {"one": {"A": 0.5, "B": -2}, "two": {"B": 3}}


@pytest.mark.parametrize("text", ["A / B", "Gene symbol / A / B", "gene,description / A,x y / B,z"])
def test_one_gene_list(text):
    assert signatures_in("mine.txt", text) == {"mine": ("A", "B")}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.gmt", "one,about,A,B", "line 1"),
        ("s.gmt", "one\t\tA / one\t\tB", "two sets called one"),
        ("s.csv", "gene,logFC,t / A,1,3 / B,-1,-2", "no column"),
        ("s.csv", "signature,gene,direction / one,A,up / one,B,down", "For directions"),
        ("s.csv", "signature,gene,weight / one,A,1 / one,B,", "one: B have no usable weight"),
    ],
)
def test_doubtful_collections_are_refused(name, text, message):
    with pytest.raises(UserError, match=message):
        signatures_in(name, text)
