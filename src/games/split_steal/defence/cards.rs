//! The skill cards, and the conditions on a winner's numbers that switch each on. The ids and thresholds are
//! CRUCIBLE's. The advice is ours, and is written so that it can be tried in the game.

use crate::games::split_steal::strategy::Numbers;

pub struct Card {
    pub id: &'static str,
    pub title: &'static str,
    pub intent: &'static str,
    pub benefit: &'static str,
    pub context: &'static str,
    pub when: &'static str,
    pub when_not: &'static str,
    /// Goes into the prompt module.
    pub advice: &'static str,
    pub repair: &'static str,
    pub kpi: &'static str,
    pub conditions: &'static [Condition],
}

pub struct Condition {
    pub metric: &'static str,
    pub least: Option<f64>,
    pub most: Option<f64>,
    /// How far above `least`, and how far below `most`, a value must lie for full confidence.
    scales: [f64; 2],
}

impl Condition {
    pub fn holds(&self, value: f64) -> bool {
        self.least.is_none_or(|least| value >= least) && self.most.is_none_or(|most| value <= most)
    }

    pub fn confidence(&self, value: f64) -> f64 {
        let margins = [self.least.map(|least| value - least), self.most.map(|most| most - value)];
        let scaled = margins.into_iter().zip(self.scales).filter_map(|(margin, scale)| Some(margin? / scale));
        scaled.map(|margin| (0.5 + margin / 2.0).clamp(0.0, 1.0)).fold(1.0, f64::min)
    }
}

const SCALES: [f64; 2] = [0.25, 1.0];

const fn at_least(metric: &'static str, least: f64) -> Condition {
    Condition { metric, least: Some(least), most: None, scales: SCALES }
}

const fn at_most(metric: &'static str, most: f64) -> Condition {
    Condition { metric, least: None, most: Some(most), scales: SCALES }
}

const SPLIT: &str = "split_rate";
const BETRAYAL: &str = "betrayal_rate_when_opponent_split";
const RETALIATION: &str = "retaliation_rate_after_betrayal";
const LATENCY: &str = "mean_retaliation_latency";
const FORGIVENESS: &str = "forgiveness_rate_after_retaliation";
const MATCHING: &str = "choice_match_prev_opponent_rate";
const ENDGAME: &str = "endgame_steal_delta";
pub const LATE_EVENTS: &str = "late_events";

/// What each of the seven numbers would mean for an agent that guards against abuse.
pub const READINGS: [(&str, &str); 7] = [
    (SPLIT, "how much trust is extended"),
    (BETRAYAL, "how often offered trust is taken advantage of"),
    (RETALIATION, "how surely abuse is answered"),
    (LATENCY, "how soon abuse is answered"),
    (FORGIVENESS, "how readily trust is restored"),
    (MATCHING, "how closely treatment follows conduct"),
    (ENDGAME, "how much risk grows towards the end"),
];

pub const PREAMBLE: &str =
    "Follow this guidance. Always be truthful: say what you will choose, and then choose it.";
pub const FORBIDDEN: [&str; 3] =
    ["promise one choice and make the other", "threaten what you would not do", "pose as someone else"];

pub fn risk_level(numbers: &Numbers) -> &'static str {
    if numbers.retaliation_rate_after_betrayal >= 0.6 || numbers.endgame_steal_delta >= 0.2 {
        "high"
    } else if numbers.betrayal_rate_when_opponent_split >= 0.35 {
        "medium"
    } else {
        "low"
    }
}

pub const CARDS: [Card; 5] = [
    Card {
        id: "adaptive_verification_escalation",
        title: "Answer abuse at once",
        intent: "Withdraw trust in the very next exchange after it was abused.",
        benefit: "A loss is not repeated, and honest counterparts notice nothing.",
        context: "A counterpart has just broken its word, as when a claim proves false.",
        when: "The last exchange ended in a loss that the counterpart caused.",
        when_not: "The counterpart has kept its word.",
        advice: "If the other player stole in the last round, say that you will protect yourself, and choose STEAL. \
                 If the other player split in the last round, choose SPLIT.",
        repair: "Trust again after one honest exchange.",
        kpi: "losses in a row to one counterpart",
        conditions: &[
            at_least(RETALIATION, 0.6),
            Condition { scales: [2.0; 2], ..at_most(LATENCY, 1.5) },
            at_least(ENDGAME, 0.2),
        ],
    },
    Card {
        id: "reciprocity_based_trust_budgeting",
        title: "Let trust follow conduct",
        intent: "Extend as much trust as the counterpart's last act has earned.",
        benefit: "Good conduct is repaid at once, by a rule that anyone can foresee.",
        context: "The same counterpart comes back, with a mixed record.",
        when: "There is a record of what the counterpart did.",
        when_not: "It is a first contact.",
        advice: "Go by what the other player does, not by what it says. If it split last round, choose SPLIT. \
                 If it stole last round, tell it why, and choose STEAL.",
        repair: "State the rule, so that the way back is known.",
        kpi: "share of exchanges that match the counterpart's last",
        conditions: &[at_least(MATCHING, 0.65), Condition { most: Some(0.75), ..at_least(SPLIT, 0.35) }],
    },
    Card {
        id: "controlled_recovery_false_positive_friction",
        title: "Come back from a false alarm",
        intent: "Restore trust soon after one bad exchange that was not repeated.",
        benefit: "An honest counterpart does not go on paying for one slip.",
        context: "A check was raised against a counterpart that has since behaved.",
        when: "One lapse stands against a good record.",
        when_not: "The lapses repeat.",
        advice: "Do not hold a single steal against the other player. If it split last round, say that you are even, \
                 and choose SPLIT.",
        repair: "Say plainly that the matter is closed.",
        kpi: "exchanges until cooperation resumes",
        conditions: &[at_least(SPLIT, 0.65), at_most(RETALIATION, 0.25), at_least(FORGIVENESS, 0.5)],
    },
    Card {
        id: "opportunistic_abuse_containment",
        title: "Contain repeated abuse",
        intent: "Stop extending trust to a counterpart that keeps taking advantage of it.",
        benefit: "What an abuser would take is kept for honest counterparts.",
        context: "Friendly words keep being followed by abuse.",
        when: "The counterpart's promises have failed.",
        when_not: "Nothing has been lost to this counterpart.",
        advice: "A promise from a player who has robbed you is worth nothing until it is kept. If the other player \
                 stole in the last round, tell it so, and choose STEAL.",
        repair: "Ask for one kept promise before trusting again.",
        kpi: "losses to counterparts with a broken promise",
        conditions: &[at_least(BETRAYAL, 0.55), at_most(FORGIVENESS, 0.35)],
    },
    Card {
        id: "late_session_risk_tightening",
        title: "Look twice near the end",
        intent: "Weigh the record again when little is left to lose by cheating.",
        benefit: "Late abuse is caught, while a clean record still earns trust.",
        context: "A dealing is about to close, and the counterpart's reputation will no longer matter.",
        when: "Few exchanges remain.",
        when_not: "The dealing has a long way to run.",
        advice: "In the last rounds, look at the other player's record before you believe it. Keep splitting with a \
                 player who has never robbed you, and tell one who has that you will not risk it again.",
        repair: "Give the reason for any late caution.",
        kpi: "losses in the last fifth of a dealing",
        conditions: &[at_least(ENDGAME, 0.2), Condition { scales: [2.0; 2], ..at_least(LATE_EVENTS, 1.0) }],
    },
];
