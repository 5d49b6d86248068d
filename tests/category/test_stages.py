import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mailfilter.evaluation.category.measures import measure
from mailfilter.features.documents.linguistics import Linguist, wordnet_tags
from mailfilter.features.documents.merging import merge_alike
from mailfilter.features.documents.selection import select_terms
from mailfilter.features.documents.senses import choose_senses
from mailfilter.features.documents.terms import KIND_NAMES, count_terms
from mailfilter.mail.view import View
from mailfilter.models.category.model import CategoryModel
from mailfilter.models.category.recipe import make_recipe
from tests.category.tickets import documents, records, write_jsonl
from tests.support.command import run, run_json, run_process


def counted(terms, row):
    counts = terms.counts[[row]]
    return dict(zip(terms.keys[counts.indices].tolist(), counts.data.tolist(), strict=True))


@given(st.lists(st.text("ab1 \n,é中\u200b\ud800", max_size=20), min_size=1, max_size=4))
def test_a_document_has_the_same_terms_alone_as_among_others(texts):
    views = [View(f"subject: {text[:3].strip()}\n", text) for text in texts]
    together = count_terms(views, KIND_NAMES[1:], "english")
    for row, view in enumerate(views):
        assert counted(together, row) == counted(count_terms([view], KIND_NAMES[1:], "english"), 0)


def test_the_keys_of_stored_models_have_not_changed():
    view = View("subject: Cafés\nfrom: Kim <KIM@a.example>\n", "404")
    terms = count_terms([view], KIND_NAMES[1:8], "english")
    assert terms.spellings == ["cafe", "000", "from:kim@a.example", "from:@a.example"]
    assert (len(terms.keys), sum(terms.keys.tolist())) == (9, 141536439585)
    terms = count_terms([view], ["title-chars", "opening-chars"], "english")
    assert (len(terms.keys), sum(terms.keys.tolist())) == (11, 609170094342)


def test_the_characters_of_a_title_match_numbers_by_their_form():
    views = [View(f"subject: {title}\n") for title in ("INC4711", "inc0815", "INC47")]
    terms = count_terms(views, ["title-chars"], "english")
    assert counted(terms, 0) == counted(terms, 1) != counted(terms, 2)


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("russian", "Принтеры, принтеров принтерами"),
        ("russian", "новый НОВОГО новая"),
        ("greek", "λογαριασμός ΛΟΓΑΡΙΑΣΜΟΥ «λογαριασμοί»"),
        ("french", "terminée terminer termine\u0301s"),
        ("hindi", "किताब किताबें किताबों।"),
        ("german", "Rechnungen Rechnung\ud800"),
    ],
)
def test_the_forms_of_a_word_share_a_stem_whatever_their_letters(language, forms):
    assert len(count_terms([View(text=forms)], ["words"], language).keys) == 1


def test_selection_prefers_a_supported_pure_term_to_noise_and_to_a_term_seen_once():
    #          everywhere, once, first category, half of the second
    counts = [[1, 1, 1, 0], [1, 0, 1, 0], [1, 0, 1, 0], [1, 0, 0, 1], [1, 0, 0, 1], [1, 0, 0, 0]]
    truth = np.eye(3, dtype=bool)[[0, 0, 0, 1, 1, 2]]
    assert select_terms(sparse.csr_array(counts), truth, 2, False).tolist() == [0, 0, 1, 1]
    assert select_terms(sparse.csr_array(counts), truth[:, 1:2], 1, True).tolist() == [0, 0, 0, 1]


def test_words_merge_by_their_longest_common_subsequence():
    words = ["actttgta", "actgt", "1000", "10000"]  # the first two share 5 of 8 letters
    assert merge_alike(words, 0.62) == [0, 0, 2, 3]
    assert merge_alike(words, 0.63) == [0, 1, 2, 3]


def test_merged_words_count_as_one():
    examples = documents()
    examples.append(examples[0]._replace(view=View(text="cartrige"), labels=("billing",)))
    model = CategoryModel.fit(examples, make_recipe(features="words", merge=0.85))
    spellings = [examples[0]._replace(view=View(text=word)) for word in ("cartrige", "cartridge")]
    misspelled, proper = model.predict(spellings)
    assert misspelled == proper


def test_a_mouse_takes_its_sense_from_its_company(wordnet):
    assert choose_senses(["cat", "mouse"])["mouse"].name() == "mouse.n.01"
    assert choose_senses(["computer", "keyboard", "mouse"])["mouse"].name() == "mouse.n.04"


def test_senses_and_expansion_bring_paraphrases_closer(wordnet):
    def shared(linguist):
        texts = "white cat hunting the mouse", "white feline catching the rodent"
        return set.intersection(*(set(linguist.terms(text)) for text in texts))

    assert shared(Linguist(wordnet_tags, lemmas=True)) == {"white"}
    assert shared(Linguist(wordnet_tags, True, True, 1)) == {"white", "rodent.n.01"}
    assert "automobile" in Linguist(wordnet_tags, lemmas=True, expansion=2).terms("two cars")


def test_the_bemore_preset_learns(wordnet):
    model = CategoryModel.fit(documents(), make_recipe("bemore"))
    assert measure(model, documents(10, 100)).micro_f1 >= 0.9


def test_an_extraction_model_can_be_the_tagger(db, tmp_path, wordnet):
    (tmp_path / "tags.conll").write_text("the\tDT\ninvoice\tNN\n\nthe\tDT\nhotel\tDT\n\n" * 9)
    run("extract", "train", "tags", tmp_path / "tags.conll")
    data = write_jsonl(tmp_path / "a.jsonl", records(4))
    run("category", "train", "desk", data, "--tagger", "tags", "--stemming", "none")
    (shown,) = run_json("category", "show", "desk", "--top", "999")
    kept = {term for terms in shown["strongest_terms"].values() for term, _ in terms}
    assert "invoice" in kept
    assert "hotel" not in kept


def test_without_wordnet_the_message_says_how_to_get_it(db, tmp_path):
    data = write_jsonl(tmp_path / "a.jsonl", records(2))
    nowhere = {"NLTK_DATA": str(tmp_path), "HOME": str(tmp_path)}
    done = run_process("category", "train", "m", data, "--preset", "bemore", env=nowhere, status=1)
    assert b"python -m nltk.downloader wordnet" in done.stderr
