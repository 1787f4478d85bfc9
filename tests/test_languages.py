"""Prose in another language is refused, and nothing else is."""

import pytest

from rel_gerbil import read_corpus
from rel_gerbil.languages import LanguageError, check_language

GERMAN = (
    "Der Stadtrat von Graz hat am Dienstag beschlossen, die alte Brücke über die Mur im kommenden "
    "Sommer zu erneuern. Nach Angaben der Bürgermeisterin sollen die Arbeiten etwa ein Jahr dauern "
    "und vor allem aus Mitteln des Landes bezahlt werden."
)
ENGLISH = (
    "The council of Graz decided on Tuesday to renew the old bridge over the Mur next summer. The "
    "mayor said that the work should take about a year, and that the state would pay for it."
)
FOREIGN = {
    "German": GERMAN,
    "French": (
        "Le conseil municipal de Nantes a décidé mardi de rénover le vieux pont sur la Loire l'été "
        "prochain. Selon la maire, les travaux devraient durer environ un an et seront payés en "
        "grande partie par la région."
    ),
    "Russian": (
        "Городской совет Твери во вторник решил отремонтировать старый мост через Волгу следующим "
        "летом. По словам мэра, работы продлятся около года, а большую часть расходов возьмёт на "
        "себя область, как это было и в прошлый раз."
    ),
    "Japanese": (
        "京都市議会は火曜日、鴨川に架かる古い橋を来年の夏に改修することを決めた。"
        "市長によると、工事にはおよそ一年かかり、費用の大部分は府が負担するという。"
    ),
    "Chinese": (
        "臺南市議會星期二決定，將於明年夏天整修運河上的舊橋。"
        "市長表示，這項工程大約需要一年的時間，而且大部分的經費會由中央政府負擔。"
        "附近的居民都希望施工期間不會影響交通。"
    ),
}
POLISH_VILLAGES = (
    "Białężyce Chociczka Gozdowo Grzybowo Kaczanowo Marzenin Nowa Wieś Otoczna Węgierki"
)


def check(text, known=("en",), declared=None):
    check_language(text, known, declared=declared, how_to_declare="say {}")


@pytest.mark.parametrize("name", FOREIGN)
def test_foreign_prose_is_refused_unless_the_packs_language_is_declared(name):
    for undeclared in (None, "", "und"):
        with pytest.raises(LanguageError, match=f"is {name} .* pack has en.* say en"):
            check(FOREIGN[name], declared=undeclared)
    check(FOREIGN[name], declared="EN-gb")


@pytest.mark.parametrize("text", [GERMAN.upper(), GERMAN.lower(), f"\0 \x9b \ud800\uffff {GERMAN}"])
def test_letter_case_and_control_characters_hide_nothing(text):
    with pytest.raises(LanguageError, match="German"):
        check(text)


def test_thirty_words_are_needed():
    check(" ".join(GERMAN.split()[:29]))
    with pytest.raises(LanguageError):
        check(" ".join(GERMAN.split()[:30]))


@pytest.mark.parametrize(
    "text",
    [ENGLISH, f"{ENGLISH} {GERMAN}", ", ".join(POLISH_VILLAGES.split() * 4), "12 : 0 " * 30, ""],
    ids=["English", "mixed", "names", "numbers", "empty"],
)
def test_what_is_not_plainly_foreign_prose_passes(text):
    check(text)


def test_packs_in_other_languages():
    check(GERMAN, ["de"])
    check(GERMAN, ["en", "de"])
    with pytest.raises(LanguageError, match="English"):
        check(ENGLISH, ["de"])
    # No pack at all, and packs in languages that the detector does not know.
    for known in ([], ["gsw"], ["li"]):
        check(GERMAN, known)


def test_a_declared_language_is_believed():
    with pytest.raises(LanguageError, match="declared to be in the language 'de'"):
        check(ENGLISH, declared="de_AT")


def test_no_text_of_the_english_benchmarks_is_refused(shared):
    paths = [*shared.glob("data/suite/[dt]*/*.jsonl"), *shared.glob("data/corpora/neel2016/*.tsv")]
    texts = [document.text for path in paths for document in read_corpus(path, report=len)]
    assert len(texts) > 10_000
    for text in texts:
        check(text)
