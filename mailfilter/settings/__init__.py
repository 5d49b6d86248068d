"""Every setting, as one flat, immutable record. Each topic declares its own in a module here."""

from dataclasses import dataclass

from mailfilter.settings.category import CategorySettings
from mailfilter.settings.daemon import DaemonSettings
from mailfilter.settings.extraction import ExtractionSettings
from mailfilter.settings.feedback import FeedbackSettings
from mailfilter.settings.learning import LearningSettings
from mailfilter.settings.policy import PolicySettings
from mailfilter.settings.scanning import ScanningSettings
from mailfilter.settings.senders import SenderSettings
from mailfilter.settings.smtp import SmtpSettings
from mailfilter.settings.web import WebSettings


@dataclass(frozen=True, kw_only=True)
class Settings(
    LearningSettings,
    DaemonSettings,
    SmtpSettings,
    ScanningSettings,
    PolicySettings,
    SenderSettings,
    FeedbackSettings,
    CategorySettings,
    ExtractionSettings,
    WebSettings,
):
    """Build one with `loading.load_settings`, which checks the values."""
