"""What a column's name suggests. A name is read as words, so `OS.time.x`, `os_time` and `OSTime`
are alike. Values have the last word: see `columns` and `screening`."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


UNITS = {
    word: unit
    for unit, spellings in {
        "days": "day days",
        "weeks": "week weeks wks",
        "months": "month months mo mos mth mths",
        "years": "year years yr yrs",
    }.items()
    for word in spellings.split()
}
DEATH = _set("death dead died deceased mortality")
SURVIVAL = DEATH | _set("os overall survival surv survived vital alive living")
OTHER_ENDPOINTS = _set(
    "pfs dfs rfs dss dfi pfi dmfs efs mfs drfs css bcss bcr tdm ttp ttr relapse relapsed recur "
    "recurrence recurred progression progressed remission metastasis distant free specific"
)
FOLLOW_UP = _set("followup follow fu contact lastcontact seen")
TIME = _set("time times futime duration aval tte") | FOLLOW_UP | UNITS.keys()
CENSORING = _set("censor censored censoring censorship cens cnsr")
EVENT = _set("event events status stat fustat ind indicator delta observed") | CENSORING
# These may stand in the name of a time or an event without changing what it is.
OUTCOME_FILLERS = _set(
    "to of in at or is the up last known total x y t e cr ch1 patient donor disease "
    "demographic diagnoses cases outcome"
)
_OUTCOME = SURVIVAL | OTHER_ENDPOINTS | TIME | EVENT | _set("outcome response date cause")
_ID_WORDS = _set("id barcode mrn usubjid subjid uuid")
_ID = _ID_WORDS | _set("accession sample patient subject")
_SCORE = _set("risk score riskscore rs lp pi nomogram predicted prediction hazard")
_CLINICAL = _set(
    "age sex gender female male bmi height weight stage grade gleason size diam diameter node "
    "nodes nodal er pr pgr her2 ki67 hpv debulk debulking residual smoker smoking smoked ecog "
    "kps karnofsky performance psa afp cea ldh crp albumin creatinine bilirubin wbc hemoglobin "
    "hb platelets blasts splenomegaly histology histological histologic menopause menopausal"
)
_TNM = _set("t n m pt pn pm ct cn cm tnm")
_TECHNICAL = _set(
    "batch plate center centre site hospital slide technician lane train training test fold split "
    "cluster group subtype purity ploidy rin order index row unnamed birth race ethnicity chemo "
    "chemotherapy radiotherapy radiation therapy treatment treatments surgery arm study cohort"
)
_SUMMARY = _set("total totals sum mean average avg median")
_FILLERS = OUTCOME_FILLERS | _set(
    "diagnosis dx initial pathologic pathological clinical ajcc figo tumor tumour summary high "
    "log new no number name bm pb mm lymph positive type level count who case submitter geo"
)
# Beside a clinical word, these show that the column is no fact about the patient at baseline.
_NOT_BASELINE = _set(
    "method edition system timing examined started stopped onset sample specimen post after "
    "treatment treatments therapy consent change obfuscated"
)
_VOCABULARY = _OUTCOME | _ID | _SCORE | _CLINICAL | _TNM | _TECHNICAL | _SUMMARY | _FILLERS
# Other short names, such as EFS, TTR and T, are also those of genes or proteins.
_NO_GENE = _set("age sex bmi os id pfs dfs rfs dss dfi pfi mrn wbc kps day sum avg row")
_GENE_TOO = _set("her2 ki67 stat delta nodal")

_LEGEND = re.compile(r"[(\[][^)\]]*[=:][^)\]]*[)\]]")
_ORIGIN = re.compile(r"\b(from|since) (?!last)\w+")
_WORD_BREAK = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|[\W_]+")
# Most features are told by this alone, which spares a matrix's 60,000 names the rest.
_ACCESSION = re.compile(r"[A-Z]{1,5}|[A-Za-z]*\d[A-Za-z\d-]*|.*\d{4}.*")
_SYMBOL = re.compile(r".{1,4}|(?!.*[a-z]{3}[\W_].*[a-z]{3}).*\d.*|[A-Z-]{1,9}([\W_][^A-Z]*)?")
_COUNTER = re.compile(
    r"__.+|N_(unmapped|multimapping|noFeature|ambiguous)|X__[a-z_A-Z]+|Unassigned_.+"
    r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
)

Kind = Literal["outcome", "id", "clinical", "score", "technical", "summary"]


class Hint(NamedTuple):
    """A name is `sure` if all its words are known and it names no gene."""

    kind: Kind
    sure: bool


@lru_cache(maxsize=1 << 12)
def words(header: str) -> tuple[str, ...]:
    """In lower case, without numbers or a legend such as (0=alive, 1=dead)."""
    plain = _LEGEND.sub(" ", unicodedata.normalize("NFKC", header))
    spaced = _ORIGIN.sub(" ", _WORD_BREAK.sub(" ", plain).casefold())
    tokens = [token for token in spaced.split() if not token.isdigit()]
    return tuple(word for token in tokens for word in _compound(token))


def _compound(token: str) -> list[str]:
    """The known words of which a token such as daystodeath is made, or else the token."""
    parts = _known_parts(token) if len(token) > 5 else None
    return parts if parts and max(map(len, parts)) > 3 else [token]


def _known_parts(text: str) -> list[str] | None:
    if text in _VOCABULARY and len(text) > 1:
        return [text]
    for cut in range(min(len(text) - 2, 14), 1, -1):
        if text[:cut] in _VOCABULARY and (rest := _known_parts(text[cut:])):
            return [text[:cut], *rest]
    return None


def hint(header: str) -> Hint | None:
    if _ACCESSION.fullmatch(header) and header.lower() not in _VOCABULARY:
        return None
    found = frozenset(words(header))
    known = found <= _VOCABULARY
    if not (kind := _kind(found, known)):
        return None
    short = all(word in _GENE_TOO or (len(word) < 4 and word not in _NO_GENE) for word in found)
    numbered_sample = kind == "id" and any(map(str.isdigit, header))
    return None if numbered_sample else Hint(kind, known and not short)


def _kind(found: frozenset[str], known: bool) -> Kind | None:
    # Age in years and ER status are no outcomes; age at death is.
    weak = UNITS.keys() | {"status", "stat", "ind", "indicator", "free", "specific", "overall"}
    if found & _ID_WORDS:
        return "id"
    staged = found & _TNM and (known or found & {"ajcc", "stage"})
    if found & _OUTCOME - weak and not (staged and "ajcc" in found):
        return "outcome"
    if found & _CLINICAL or (staged and not found & _OUTCOME):
        return "technical" if found & _NOT_BASELINE else "clinical"
    if found & _SCORE:
        return "score"
    if found & _TECHNICAL or (found & UNITS.keys() and found & {"diagnosis", "dx"}):
        return "technical"
    if (known and found & _OUTCOME) or found & UNITS.keys():
        return "outcome"
    if "type" in found and len(found) == 2 and not found & _NOT_BASELINE:
        return "clinical"
    if known and found & _ID:
        return "id"
    return "summary" if known and found & _SUMMARY else None


def looks_like_symbol(header: str) -> bool:
    """Like TP53, Actb, cg0001 or KRAS_mutated, rather than like words."""
    return bool(_SYMBOL.fullmatch(header))


def counts_unassigned_reads(name: str) -> bool:
    """The rows that STAR, HTSeq and featureCounts add to their counts."""
    return bool(_COUNTER.fullmatch(name))


def unit_of(header: str) -> str | None:
    return next((UNITS[word] for word in words(header) if word in UNITS), None)
