"""Settings of the spam model and its database."""

from dataclasses import dataclass

from mailfilter.settings.field import setting


@dataclass(frozen=True, kw_only=True)
class LearningSettings:
    """Model and database"""

    db: str = setting(
        "",
        "SQLite file or `postgresql://` URL. Empty means `mailfilter/mailfilter.db` in the"
        " account's data folder (`~/.local/share`)",
        path=True,
    )
    learner: str = setting(
        "hyperplane", "The [learning method](model.md#learners); takes effect at `retrain`"
    )
    features: str = setting(
        "words+osb3+chars",
        "The [features](model.md#features) that the spam model uses; takes effect at `retrain`",
    )
    spam_threshold: float = setting(
        0.95, "The probability from which the verdict is spam", minimum=0, maximum=1
    )
    ham_threshold: float = setting(
        0.4, "The probability below which the verdict is ham", minimum=0, maximum=1
    )
    max_labels: int = setting(
        100_000,
        "How many labelled messages are kept for `retrain`; each user may always keep 5% of that",
        minimum=1,
    )
    decision_days: float = setting(
        14.0, "Days for which each scanned message's verdict and text are kept", minimum=0
    )
