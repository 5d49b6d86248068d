"""Every choice that makes a category model. It is stored with the model, for `retrain`."""

import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import Stemmer

from mailfilter.errors import InputError
from mailfilter.features.documents.terms import KIND_NAMES
from mailfilter.features.weighting.registry import FREQUENCY_WEIGHTINGS
from mailfilter.learners.registry import LEARNERS

STRUCTURED_LEARNERS = ("multiclass", "taxonomy")
KERNELS = ("linear", "polynomial", "rbf", "tanh")


@dataclass(frozen=True)
class Recipe:
    """The defaults were chosen on splits of training data. docs/category-methods.md has them."""

    features: str = (
        "words+title+opening+pairs+numbers+people+links+title-chars+opening-chars+sender"
    )
    weighting: str = "tfidf"
    stemming: str = "english"  # a Snowball language, "lemmas" or "none"
    tagger: str = "none"  # "wordnet", "nltk" or the name of an extraction model
    senses: bool = False
    expansion: int = 0
    terms: int = 0
    selection: str = "global"
    merge: float = 0.0
    learner: str = "svm-dual"
    kernel: str = "linear"
    gamma: float = 1.0
    degree: int = 2
    c: float = 0.0  # 0 leaves it to the learner
    passes: int = 3
    budget: int = 10_000
    log_odds: bool = True
    balance: float = 0.3
    calibrate: bool = True
    names: bool = True  # whether the words of a category's name speak for it
    embedding: bool = False
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"  # on the Hugging Face hub, or a folder

    def __post_init__(self) -> None:
        for kind in self.kinds:
            _check("features", kind, KIND_NAMES[1:])
        _check("weighting", self.weighting, list(FREQUENCY_WEIGHTINGS))
        _check("stemming", self.stemming, ["none", "lemmas", *Stemmer.algorithms()])
        _check("selection", self.selection, ["global", "category"])
        _check("learner", self.learner, ["svm-dual", *STRUCTURED_LEARNERS, *LEARNERS])
        _check("kernel", self.kernel, list(KERNELS))
        if not math.isfinite(self.c + self.gamma + self.merge + self.balance):
            raise InputError("each of c, gamma, merge and balance must be a number")
        if self.kernel != "linear" and self.learner != "hyperplane":
            raise InputError(f"the {self.kernel} kernel needs the hyperplane, not {self.learner}")

    @property
    def kinds(self) -> list[str]:
        return self.features.split("+")

    @property
    def needs_tags(self) -> bool:
        return (
            self.tagger != "none" or self.senses or self.expansion > 0 or self.stemming == "lemmas"
        )

    @property
    def learner_name(self) -> str:
        """The learner with the settings that bear on it."""
        parts = {
            self.learner: True,
            self.kernel: self.learner == "hyperplane",
            f"gamma={self.gamma:g}": self.kernel != "linear",
            f"degree={self.degree}": self.kernel == "polynomial",
            f"c={self.c:g}": self.c > 0,
        }
        return " ".join(part for part, applies in parts.items() if applies)

    def changed(self, **choices: Any) -> "Recipe":
        """A choice of None is no choice. Naming a kernel or an embedding model turns it on."""
        given = {name: value for name, value in choices.items() if value is not None}
        implied: dict[str, Any] = {"learner": "hyperplane"} if "kernel" in given else {}
        if source := given.get("embedding_model"):
            implied["embedding"] = True
            # `retrain` may run in another folder.
            given["embedding_model"] = str(
                Path(source).resolve() if Path(source).is_dir() else source
            )
        return replace(self, **implied | given)

    def departures(self) -> dict[str, Any]:
        """The choices that differ from the defaults."""
        return {
            name: value for name, value in asdict(self).items() if value != getattr(Recipe, name)
        }


def _check(choice: str, value: str, known: list[str]) -> None:
    if value not in known:
        raise InputError(f"unknown {choice} {value!r}; choose from {', '.join(known)}")


PRESETS = {
    "default": Recipe(),
    # What scikit-learn's TfidfVectorizer(sublinear_tf=True) and LinearSVC do.
    "plain": Recipe(
        "words", stemming="none", log_odds=False, balance=0.0, calibrate=False, names=False
    ),
    "bemore": Recipe(
        "words",
        "log-noise",
        stemming="lemmas",
        tagger="wordnet",
        senses=True,
        expansion=1,
        terms=1000,
        selection="category",
        merge=0.85,
        learner="hyperplane",
        log_odds=False,
        names=False,
    ),
}


def make_recipe(preset: str | None = None, **choices: Any) -> Recipe:
    preset = preset or "default"
    _check("preset", preset, list(PRESETS))
    return PRESETS[preset].changed(**choices)
