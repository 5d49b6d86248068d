"""The headers that announce a verdict. Light to import: `filter` needs it when all else fails."""

import math

from mailfilter.mail.stamp import Header

# Tools written for SpamAssassin compare its points with this mark.
REQUIRED_POINTS = 5.0


def verdict_headers(message_id: str, verdict: str, score: float, points: float) -> list[Header]:
    headers = [("X-Mailfilter-Verdict", verdict), ("X-Mailfilter-Score", f"{score:.6f}")]
    if message_id:
        headers.append(("X-Mailfilter-Id", message_id))
    headers.append(("X-Spam-Status", spam_status(verdict, points)))
    return [*headers, ("X-Spam-Flag", "YES")] if verdict == "spam" else headers


def spam_status(verdict: str, points: float) -> str:
    return f"{'Yes' if verdict == 'spam' else 'No'}, score={points:.1f} required={REQUIRED_POINTS}"


def points_for(verdict: str, probability: float, spam_threshold: float) -> float:
    """The log-odds of spam, shifted so that spam, and only spam, has the required points."""
    points = REQUIRED_POINTS + _log_odds(probability) - _log_odds(spam_threshold)
    if verdict == "spam":
        return max(points, REQUIRED_POINTS)
    # Points are shown with one decimal, which must not round up to the mark.
    return min(points, REQUIRED_POINTS - 0.1)


def _log_odds(probability: float) -> float:
    return math.log((probability + 1e-9) / (1 - probability + 1e-9))
