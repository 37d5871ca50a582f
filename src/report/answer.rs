//! What a rule or an estimate came to, in sentences that need no other.

use super::Evaluation;
use super::words::{self, Amounts};
use crate::study::verdict::{Finding, Status};
use crate::study::{Direction, Form, Group, Prediction, Test};
use crate::values::stats::{self, TIE};

/// A finding that has a mean.
pub struct Answer<'a> {
    report: &'a Evaluation,
    rule: &'a Prediction,
    finding: &'a Finding,
    pub mean: f64,
    unit: String,
    /// For the mean and its intervals.
    pub amounts: Amounts,
}

impl<'a> Answer<'a> {
    pub fn new(report: &'a Evaluation, rule: &'a Prediction, finding: &'a Finding) -> Option<Self> {
        let (mean, unit) = (finding.mean_diff?, words::metric(report.study(), rule.metric.as_ref()?).unit);
        let shown = Vec::from_iter(finding.t_ci.into_iter().flatten().chain([mean, rule.margin]));
        let amounts = Amounts::new(&unit, &shown, TIE * finding.unit);
        let amounts = finding.t_ci.map_or(amounts, |[low, high]| amounts.showing(high - low));
        Some(Self { report, rule, finding, mean, unit, amounts })
    }

    /// Over the units that the finding has, so that they add up to it.
    fn means<const N: usize>(&self, groups: [&str; N]) -> Option<([f64; N], Amounts)> {
        let sample =
            |group| self.report.evidence().sample_within(self.rule, self.finding, &Group::parse(group));
        let means =
            groups.iter().map(|group| Some(stats::mean(&sample(group)?))).collect::<Option<Vec<_>>>()?;
        let amounts = Amounts::new(&self.unit, &means, TIE * self.finding.unit).showing(means[0] - means[1]);
        Some((means.try_into().ok()?, amounts))
    }

    /// As in "22.5 against 8.7 cents", for a difference.
    pub fn both_means(&self) -> Option<String> {
        let Form::Difference { of, versus } = self.rule.form() else { return None };
        let ([first, second], amounts) = self.means([of, versus])?;
        Some(format!("{} against {}", amounts.number(first), amounts.one(second)))
    }

    /// What the mean is of.
    pub fn kind(&self) -> &'static str {
        match self.rule.form() {
            Form::Level(_) | Form::Information(_) | Form::AllOf(_) => "mean",
            Form::Difference { .. } => "difference",
            Form::Contrast(_) => "contrast",
            Form::Slope(_) => "slope",
        }
    }

    /// The words to append for what the mean had to reach, unless that is only a sign.
    pub fn bound(&self) -> String {
        let ([margin, upper], exact) = (self.rule.bounds(), |value| self.amounts.exact(value));
        match self.rule.within {
            Some(_) => format!(", where the rule needs {} to {}", exact(margin), exact(upper)),
            None if self.finding.status == Status::Reported => String::new(),
            None if margin == 0.0 && self.kind() != "mean" => String::new(),
            None => format!(", against a bound of {}", exact(margin)),
        }
    }

    /// The unit, in brackets to append, where the amounts do not say it.
    pub fn unit(&self) -> String {
        if self.amounts.names_its_unit() { String::new() } else { format!(" ({})", self.unit) }
    }

    /// The words to append to a slope.
    pub fn per_dose(&self) -> String {
        self.rule
            .doses()
            .map_or(String::new(), |_| format!(" {}", words::per_dose(self.report.study(), self.rule)))
    }

    fn with_interval(&self) -> String {
        let interval = match self.finding.t_ci {
            Some(ends) if self.finding.repeated => {
                format!(" (95% interval, allowing for the looks: {})", self.amounts.range(ends))
            }
            Some(ends) => format!(" (95% interval: {})", self.amounts.range(ends)),
            None if self.finding.is_constant() => if self.finding.seeds_left_out.is_empty() {
                " in every seed"
            } else {
                " in each seed with a value"
            }
            .into(),
            None => String::new(),
        };
        format!("{}{interval}{}", self.amounts.one(self.mean), self.bound())
    }

    pub fn sentences(&self) -> String {
        let quantity = || words::capitalised(&words::quantity(self.report.study(), self.rule));
        self.with_means().unwrap_or_else(|| format!("{} is {}.", quantity(), self.with_interval()))
    }

    fn with_means(&self) -> Option<String> {
        let (study, key, result) = (self.report.study(), self.rule.metric.as_ref()?, self.with_interval());
        let subject =
            format!("The {}{}{}", words::metric(study, key).words, self.unit(), words::stretch(study, key));
        let when = |groups: &[&str]| words::circumstances(study, groups);
        let against = |amounts: Amounts, [first, second]: [f64; 2], when: &[String]| {
            format!("{} {}, against {} {}", amounts.one(first), when[0], amounts.one(second), when[1])
        };
        Some(match self.rule.form() {
            Form::Level(of) => {
                let when = &when(&[of])[0];
                format!("{subject}{}{when} averages {result}.", if when.is_empty() { "" } else { " " })
            }
            Form::Difference { of, versus } => {
                let (means, amounts) = self.means([of, versus])?;
                let both = words::sentence(&against(amounts, means, &when(&[of, versus])));
                format!("{subject} averages {both} The difference is {result}.")
            }
            Form::Slope(_) => format!("{subject} changes by {result}{}.", self.per_dose()),
            _ => {
                let groups = words::two_differences(self.rule)?;
                let (([a, b, c, d], amounts), when) = (self.means(groups)?, when(&groups));
                let apart = Amounts::new(&self.unit, &[a - b, c - d], TIE * self.finding.unit);
                format!(
                    "{subject} averages {}, a difference of {}. It averages {}, a difference of {}. The first \
                     difference less the second is {result}.",
                    against(amounts, [a, b], &when[..2]),
                    apart.one(a - b),
                    against(amounts, [c, d], &when[2..]),
                    apart.one(c - d),
                )
            }
        })
    }

    /// Why a rule passed although its 95% interval does not bear it out.
    pub fn discord(&self) -> Option<String> {
        let [low, high] = self.finding.t_ci.filter(|_| self.finding.status == Status::Pass)?;
        let cause = match (self.rule.alpha, self.rule.test) {
            (Some(_), Test::Equivalence) => "its two one-sided tests use a narrower interval",
            (Some(_), Test::T | Test::SignFlip) => "its test is one-sided, and the interval is two-sided",
            // A ratio's bound is not on the scale of the interval.
            (None, _) if self.rule.min_share.is_none() => return None,
            _ => "it counts the seeds on the predicted side, whatever the size of their values",
        };
        let [least, most] = self.rule.bounds();
        let included = [least, most].into_iter().find(|bound| (low..=high).contains(bound));
        let is_opposite = match self.rule.direction {
            _ if self.rule.is_equivalence() => high < least || low > most,
            Direction::Greater => high < least,
            Direction::Less => low > most,
        };
        let fault = match included {
            Some(bound) => format!("includes {}", self.amounts.exact(bound)),
            None if is_opposite => "lies wholly on the other side of the bound".into(),
            None => return None,
        };
        Some(format!("The 95% interval {fault}. The rule still passes, because {cause}."))
    }
}
