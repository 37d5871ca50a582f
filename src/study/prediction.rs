//! Predictions as data. Each turns a seed's results into one number and says how those numbers must fall.

use super::Test;
use crate::values::error::Mistake;
use crate::values::stats::{self, TIE};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The metric of every rule on `information`.
pub const INFORMATION: &str = "information";

/// A group is an arm's name, or `condition/arm` in a study with conditions.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prediction {
    pub id: String,
    #[serde(default)]
    pub claim: String,
    #[serde(default)]
    pub primary: bool,
    pub metric: Option<String>,
    /// The group whose metric is tested.
    pub(super) of: Option<String>,
    /// The group whose metric is subtracted, seed by seed.
    pub(super) versus: Option<String>,
    /// In place of `of`: a weighted sum of groups.
    #[serde(default)]
    pub(super) contrast: IndexMap<String, f64>,
    /// In place of `of`: the least-squares slope over groups, each with its dose.
    #[serde(default)]
    pub(super) slope: IndexMap<String, f64>,
    /// In place of `metric` and `of`: the bits that the move carries of an equally likely choice among these variants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) information: Vec<String>,
    /// In place of all else: passes when each of these earlier predictions does.
    #[serde(default)]
    pub(super) all_of: Vec<String>,
    /// On which side of `margin` the values are predicted to lie.
    #[serde(default)]
    pub direction: Direction,
    #[serde(default)]
    pub margin: f64,
    #[serde(default)]
    pub test: Test,
    /// For `test: equivalence`: how near to `margin` the mean must be shown to lie.
    pub within: Option<f64>,
    /// Passing needs p at most this.
    pub alpha: Option<f64>,
    /// Passing needs at least this share of seeds on the predicted side.
    pub min_share: Option<f64>,
    /// Passing needs mean(of) / mean(versus) of at least this.
    pub min_ratio: Option<f64>,
    /// Predictions with the same family have their p values adjusted together, by Holm's method.
    pub family: Option<String>,
    /// Unless all of these hold, the result is UNINTERPRETABLE.
    #[serde(default)]
    pub valid_if: Vec<Validity>,
}

/// What a seed's value is made of. A file writes each form with its own keys, and a valid rule has one.
#[derive(Clone, Copy)]
pub enum Form<'a> {
    Level(&'a str),
    Difference {
        of: &'a str,
        versus: &'a str,
    },
    Contrast(&'a IndexMap<String, f64>),
    /// Each group with its dose.
    Slope(&'a IndexMap<String, f64>),
    /// Variants, among which the message is chosen.
    Information(&'a [String]),
    /// No value: the ids of the rules that must all pass.
    AllOf(&'a [String]),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    #[default]
    Greater,
    Less,
}

/// The interval that a rule shows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Interval {
    /// The 95% t interval over seeds.
    T,
    /// The percentile bootstrap of the published pricing study. With few seeds it covers less than 95%.
    Bootstrap,
}

impl Interval {
    /// That of a registration without the key.
    pub(super) fn unstated() -> Self {
        Self::Bootstrap
    }
}

/// A bound on a metric's mean over a group's games.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Validity {
    pub metric: String,
    pub of: String,
    pub is: Bound,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

impl Bound {
    pub fn holds(self, value: f64) -> bool {
        let slack = |bound: f64| TIE * if bound == 0.0 { stats::LEAST_SIZE } else { bound.abs() };
        match self {
            Self::AtLeast(floor) => value >= floor - slack(floor),
            Self::AtMost(ceiling) => value <= ceiling + slack(ceiling),
        }
    }
}

impl std::fmt::Display for Bound {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::AtLeast(floor) => write!(f, "≥ {floor}"),
            Self::AtMost(ceiling) => write!(f, "≤ {ceiling}"),
        }
    }
}

impl Prediction {
    pub fn form(&self) -> Form<'_> {
        match (&self.of, &self.versus) {
            (Some(of), Some(versus)) => Form::Difference { of, versus },
            (Some(of), None) => Form::Level(of),
            _ if !self.contrast.is_empty() => Form::Contrast(&self.contrast),
            _ if !self.slope.is_empty() => Form::Slope(&self.slope),
            _ if !self.information.is_empty() => Form::Information(&self.information),
            _ => Form::AllOf(&self.all_of),
        }
    }

    pub fn doses(&self) -> Option<&IndexMap<String, f64>> {
        if let Form::Slope(doses) = self.form() { Some(doses) } else { None }
    }

    pub fn is_equivalence(&self) -> bool {
        self.within.is_some()
    }

    pub fn is_conjunction(&self) -> bool {
        matches!(self.form(), Form::AllOf(_))
    }

    /// What its mean is compared with: the margin, or the two ends of equivalence.
    pub fn bounds(&self) -> [f64; 2] {
        let within = self.within.unwrap_or(0.0);
        [self.margin - within, self.margin + within]
    }

    /// Whether it is a conjunction with that rule among its parts.
    pub fn combines(&self, id: &String) -> bool {
        self.all_of.contains(id)
    }

    /// Those of `rules` whose p is adjusted together with its own.
    pub fn family_among<'a>(&self, rules: &'a [Self]) -> Vec<&'a Self> {
        rules.iter().filter(|other| other.family.is_some() && other.family == self.family).collect()
    }

    /// A seed's value is the sum of these groups' metrics, so weighted.
    pub fn weights(&self) -> Vec<(&str, f64)> {
        match self.form() {
            Form::Level(of) => vec![(of, 1.0)],
            Form::Difference { of, versus } => vec![(of, 1.0), (versus, -1.0)],
            Form::Contrast(weights) => weights.iter().map(|(of, &weight)| (of.as_str(), weight)).collect(),
            Form::Slope(doses) => {
                let weights = stats::slope_weights(&Vec::from_iter(doses.values().copied()));
                doses.keys().map(String::as_str).zip(weights.unwrap_or_default()).collect()
            }
            Form::Information(_) | Form::AllOf(_) => Vec::new(),
        }
    }

    /// The groups that a seed's value is made of.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.weights().into_iter().map(|(group, _)| group).chain(self.information.iter().map(String::as_str))
    }

    pub fn metrics(&self) -> impl Iterator<Item = &String> {
        self.metric.iter().chain(self.valid_if.iter().map(|validity| &validity.metric))
    }

    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.sources().chain(self.valid_if.iter().map(|validity| validity.of.as_str()))
    }

    /// Each metric with a group that it is taken from.
    pub fn uses(&self) -> Vec<(&String, &str)> {
        let groups = self.weights().into_iter().map(|(group, _)| group);
        let tested = groups.filter_map(|group| Some((self.metric.as_ref()?, group)));
        tested.chain(self.valid_if.iter().map(|validity| (&validity.metric, validity.of.as_str()))).collect()
    }

    pub(super) fn validate(
        &self,
        groups: &[String],
        metrics: &[String],
        earlier: &[&str],
    ) -> Result<(), Mistake> {
        Mistake::unless(!earlier.contains(&self.id.as_str()), "id", "another prediction has this id")?;
        let forms = [
            self.of.is_some(),
            !self.contrast.is_empty(),
            !self.slope.is_empty(),
            !self.information.is_empty(),
            !self.all_of.is_empty(),
        ];
        let one_form = forms.iter().filter(|&&given| given).count() == 1;
        Mistake::unless(
            one_form,
            "",
            "give exactly one of `of`, `contrast`, `slope`, `information` and `all_of`",
        )?;
        if !self.all_of.is_empty() {
            for (index, part) in self.all_of.iter().enumerate() {
                Mistake::find(&format!("all_of.{index}"), "earlier prediction", part, earlier)?;
            }
            let Self { id, claim, primary, all_of, .. } = self.clone();
            let bare = *self == Self { id, claim, primary, all_of, ..Self::default() };
            let advice = "combines other rules, so it takes no metric, test or threshold; put those on the \
                rules that it names";
            return Mistake::unless(bare, "all_of", advice);
        }

        let metric = self.metric.as_ref().ok_or_else(|| Mistake::new("", "`metric` is missing"))?;
        if self.information.is_empty() {
            Mistake::find("metric", "metric", metric, metrics)?;
        } else {
            Mistake::unless(
                metric == INFORMATION,
                "metric",
                "`information` is about the whole move; leave this out",
            )?;
        }
        let known = |path: &str, group: &str| Mistake::find(path, "arm", group, groups);
        for (path, group) in [("of", &self.of), ("versus", &self.versus)] {
            group.as_ref().map(|group| known(path, group)).transpose()?;
        }
        for (path, weighted) in [("contrast", &self.contrast), ("slope", &self.slope)] {
            weighted.keys().try_for_each(|group| known(&format!("{path}.{group}"), group).map(drop))?;
        }
        self.information.iter().try_for_each(|group| known("information", group).map(drop))?;
        for (index, validity) in self.valid_if.iter().enumerate() {
            known(&format!("valid_if.{index}.of"), &validity.of)?;
            Mistake::find(&format!("valid_if.{index}.metric"), "metric", &validity.metric, metrics)?;
        }
        let paired = self.versus.is_some();
        Mistake::unless(!paired || self.of.is_some(), "versus", "goes only with `of`")?;
        Mistake::unless(!paired || self.of != self.versus, "versus", "must differ from `of`")?;
        Mistake::unless(
            self.slope.is_empty() || !self.weights().is_empty(),
            "slope",
            "needs at least two different doses",
        )
    }

    pub(super) fn as_estimate(&self) -> Self {
        let Self { id, claim, metric, of, versus, contrast, slope, information, .. } = self.clone();
        Self { id, claim, metric, of, versus, contrast, slope, information, ..Self::default() }
    }

    pub(super) fn validate_as_estimate(&self) -> Result<(), Mistake> {
        let bare = *self == self.as_estimate();
        let advice = "an estimate takes only `id`, `claim`, `metric`, `of`, `versus`, `contrast`, `slope` and `information`";
        Mistake::unless(bare, "", advice)
    }

    pub(super) fn validate_thresholds(&self) -> Result<(), Mistake> {
        if !self.all_of.is_empty() {
            return Ok(());
        }
        let decides = self.alpha.or(self.min_share).or(self.min_ratio).is_some();
        let advice = "it has no criterion for passing; give `alpha`, `min_share` or `min_ratio`, or list it \
            under `estimates`";
        Mistake::unless(decides, "", advice)?;
        let alpha_fits = self.alpha.is_none_or(|alpha| alpha > 0.0 && alpha < 1.0);
        Mistake::unless(alpha_fits, "alpha", "must lie between 0 and 1")?;
        let share_fits = self.min_share.is_none_or(|share| share > 0.0 && share <= 1.0);
        Mistake::unless(share_fits, "min_share", "must be above 0 and at most 1 (80% is 0.8)")?;
        let takes_ratio =
            self.versus.is_some() && self.direction == Direction::Greater && self.within.is_none();
        let ratio_fits = self.min_ratio.is_none_or(|ratio| ratio > 0.0 && takes_ratio);
        let advice =
            "must be positive, and needs `of` above `versus`; in place of `direction: less`, swap the two";
        Mistake::unless(ratio_fits, "min_ratio", advice)?;
        Mistake::unless(self.family.is_none() || self.alpha.is_some(), "family", "needs `alpha`")?;
        if self.test == Test::Equivalence {
            let bounded = self.within.is_some_and(|within| within > 0.0) && self.alpha.is_some();
            Mistake::unless(bounded, "test", "`equivalence` needs `alpha` and a positive `within`")?;
            let is_undirected = self.direction == Direction::Greater;
            Mistake::unless(is_undirected, "direction", "`equivalence` has no direction")
        } else {
            Mistake::unless(self.within.is_none(), "within", "goes only with `test: equivalence`")
        }
    }
}
