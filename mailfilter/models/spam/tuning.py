"""Every constant that steers how the spam model learns. Scores are in units of the margin.

`python -m benchmarks.site_ablation` shows what each mechanism earns, by turning it off here.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Tuning:
    # Labels of each class before the model gives verdicts.
    mature_from: int = 20

    # A label that had less than this margin is a hard case. A large step can undo what earlier
    # ones won, so so many of the latest hard cases are then learned again.
    hard_below: float = 0.5
    replays: int = 8
    hard_cases: int = 500

    # The site's correction ends this far past the threshold, plus a share of the distance from
    # which it came, so that near-copies follow. A user's own verdict lies as far past it.
    overshoot: float = 0.3
    overshoot_share: float = 0.6

    # The share of word pairs that two near-copies have in common.
    near_copy: float = 0.5

    # A user's move is on mail that the model got wrong, so it is learned with a wider margin.
    move_margin: float = 1.5
    # One step shifts all scores of a small model, so the margin starts here and grows to that.
    first_move_margin: float = 0.5
    full_move_margin_from: int = 1000  # labels
    # Beyond these scores the model is sure, and a lone user who contradicts it only nudges it.
    sure_of_ham: float = -0.6
    sure_of_spam: float = 0.75
    nudge: float = 0.4
    # So many users overrule a sure model; at a large site, this share of those who move mail.
    agreeing_users: int = 2
    agreeing_share: float = 0.1
    # A model with so many inferred labels to each person's label believes any rescue, at a
    # price that stops a folder of them after the first.
    self_taught_from: float = 1.0
    believed_rescue_price: float = 2.0

    # A user's label teaches the site while their allowance is positive. Its price runs from the
    # least to 1, by how much it surprises the model.
    least_price: float = 0.2
    most_allowance: float = 2.0
    most_debt: float = 3.0
    refill_a_label: float = 0.003
    refill_a_move: float = 0.15  # of another user: if many correct it, the model is at fault
    refill_a_day: float = 0.5
    # Labels of others that a model must have foreseen before one user's teaching holds for all.
    confirmations: int = 10
    unmoved_confirms: float = 0.05  # what an unmoved message counts for among those

    # Unmoved mail is learned if it scores beyond these, counted from the score of even odds.
    # The silence of a user who moves mail, a watcher, says more.
    unmoved_spam_from: float = 0.36
    unmoved_ham_below: float = -0.17
    watched_ham_below: float = 0.2
    watcher_days: float = 30.0
    unmoved_margin: float = 0.5
    # Brakes on unmoved mail: so many messages for each correction and one for any other label, so
    # many of one class for each of the other, and so many from one sender among the latest 1,000.
    inferred_a_correction: int = 500
    most_inferred_credit: int = 5000
    most_imbalance: float = 4.0
    most_of_a_sender: int = 10
    repeat: float = 0.5  # nor is mail inferred from that has this much in common with one of those

    # A site with no sorted mail starts when watchers have left so many messages in their inboxes,
    # once the most spamlike are set aside: this many for each message moved to Junk.
    first_ham: int = 100
    overlooked_a_move: float = 0.2

    # The curve from score to probability, before any evidence, and how firmly that is held.
    prior_slope: float = 10.5
    slope_precision: float = 0.5
    slope_precision_of_moves: float = 4.0  # they come from too narrow a range to tell a slope
    intercept_precision: float = 3.0
    # The prior's even odds follow the gap between the classes' scores, within these scores.
    lowest_middle: float = 0.09
    highest_middle: float = 0.4
    # A young model knows few kinds of good mail, so its verdicts take scores to be this much
    # lower, and half as much after so many scores.
    young_caution: float = 0.15
    caution_halves_at: int = 100
    # What watchers are assumed to do: the shares of missed spam and of lost good mail that they
    # move, and of rightly filed mail that they move by mistake.
    junking: float = 0.55
    rescuing: float = 0.65
    slipping: float = 0.02

    # The score for each unit of log-odds in the facts of a delivery, and the most that they give.
    evidence_weight: float = 0.05
    most_evidence: float = 0.5


TUNING = Tuning()
