//! From a pilot to the size of a confirmatory run.

use super::effect::Digits;
use super::markdown::{Table, escape, figure};
use super::{Evaluation, duration, rules, words};
use crate::games::simultaneous::expected::PREFIX;
use crate::study::verdict::sample_size::{CAUTION, MOST_SEEDS, Piloted, Supposition, seeds_needed};
use crate::study::verdict::{Evidence, Finding, Status};
use crate::study::{Form, Prediction, Study};
use crate::suite::journal::Journal;
use crate::suite::{JOURNAL, Suite};
use crate::values::error::{Error, Mistake, Result};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

const USUAL_LOOKS: usize = 4;

/// An effect to plan for, as `--effect` gives it.
#[derive(Clone)]
pub struct Effect {
    /// Without one, it is for every rule.
    rule: Option<String>,
    size: f64,
    in_deviations: bool,
}

impl std::str::FromStr for Effect {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (rule, size) =
            text.split_once('=').map_or((None, text), |(rule, size)| (Some(rule.trim().into()), size));
        let number =
            size.trim().trim_end_matches("sd").trim().parse().ok().filter(|size: &f64| size.is_finite());
        let advice = "write a mean such as 0.05, or standard deviations as in 0.5sd; for one rule, P1=0.05";
        Ok(Self { rule, size: number.ok_or(advice)?, in_deviations: size.trim().ends_with("sd") })
    }
}

/// What the pilot's calls to models took, for one seed. The menu test is left out.
#[derive(Default, Serialize)]
struct Rate {
    calls: Option<f64>,
    seconds: Option<f64>,
    cost: Option<f64>,
}

impl Rate {
    fn of(suite: &Suite, pilot: &Evaluation) -> Result<Self> {
        let registration = &pilot.stored.first;
        let (mut spans, mut cost) = (Vec::new(), None::<f64>);
        Journal::scan(&suite.path(JOURNAL), &registration.registration_sha256, |call, _, _| {
            if call.place.menu.is_none() && (registration.stub || !call.agent.starts_with("scripted:")) {
                spans.push(call.unix_ms);
                cost = call.reply.cost.map(|own| own + cost.unwrap_or_default()).or(cost);
            }
            Ok(())
        })?;
        // Calls overlap, and the pauses between runs are no work.
        spans.sort_unstable();
        let (mut busy_ms, mut reached) = (0, i64::MIN);
        for [asked, answered] in &spans {
            busy_ms += (answered - asked.max(&reached)).max(0);
            reached = reached.max(*answered);
        }
        let per_seed = |total: f64| (!spans.is_empty()).then(|| total / f64::from(pilot.study().seeds.count));
        Ok(Self {
            calls: per_seed(spans.len() as f64),
            seconds: per_seed(busy_ms as f64 / 1000.0).filter(|_| !registration.stub),
            cost: cost.and_then(per_seed),
        })
    }
}

/// What a rule needs at one effect. All but the effect is null if no number of seeds is enough.
#[derive(Default, Serialize)]
struct Size {
    effect: Option<f64>,
    seeds: Option<usize>,
    power: Option<f64>,
    #[serde(flatten)]
    takes: Rate,
    with_stopping: Option<Sequential>,
    /// For the same rule on the metric's expected twin.
    expected: Option<Box<Size>>,
}

#[derive(Serialize)]
struct Sequential {
    most_seeds: usize,
    mean_seeds: f64,
    mean_calls: Option<f64>,
}

#[derive(Default, Serialize)]
struct RulePlan {
    #[serde(flatten)]
    at_pilot: Size,
    sd: Option<f64>,
    cautious: Option<Size>,
    at_effect: Option<Size>,
    notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Plan<'a> {
    power: f64,
    pilot_seeds: u32,
    looks: usize,
    per_seed: Rate,
    rules: IndexMap<&'a str, RulePlan>,
    /// The pilot's own.
    warnings: Vec<String>,
    #[serde(skip)]
    pilot: &'a Evaluation,
}

/// The rules that are no conjunctions, among this one and its parts.
fn leaves<'a>(rule: &'a Prediction, all: &'a [Prediction]) -> IndexSet<&'a str> {
    let parts = all.iter().filter(|part| rule.combines(&part.id));
    let own = (!rule.is_conjunction()).then_some(rule.id.as_str());
    parts.flat_map(|part| leaves(part, all)).chain(own).collect()
}

fn notes(piloted: &Piloted, finding: &Finding) -> Vec<String> {
    let is_void = finding.status == Status::Uninterpretable;
    let notes = [
        (!piloted.has_spread(), "every seed gave the same value, so the pilot shows nothing of the spread"),
        (
            !finding.by_variation.is_empty(),
            "each variation is one observation, so more seeds need more variations in proportion",
        ),
        (finding.units() == "pairs", "its seeds are yoked, so each pair of them is one observation"),
        (piloted.rule.alpha.is_none(), "it has no alpha, so with few seeds it also passes often by chance"),
        (is_void, "its valid_if did not hold in the pilot, and more seeds will not mend that"),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note.to_owned())).collect()
}

/// The study with each rule on its metric's expected twin, where there is no look to allow for.
fn on_twins(study: &Study) -> Study {
    let mut study = Study { stopping: None, ..study.clone() };
    study
        .predictions
        .iter_mut()
        .flat_map(|rule| &mut rule.metric)
        .for_each(|metric| metric.insert_str(0, PREFIX));
    study
}

impl<'a> Plan<'a> {
    pub fn new(
        suite: &Suite,
        pilot: &'a Evaluation,
        power: f64,
        looks: Option<usize>,
        effects: &[Effect],
    ) -> Result<Self> {
        let (study, folder) = (pilot.study(), suite.folder().display());
        let refuse = |lack: &str| Err(Error::input(format!("the pilot in {folder} {lack}")));
        if study.predictions.is_empty() {
            return refuse("has no predictions to plan for");
        } else if !pilot.verdict.complete {
            return refuse("is not finished; the command that began it plays what is missing");
        } else if study.seeds.count < 2 {
            return refuse("has one seed, which shows nothing of the spread; play a pilot with more");
        }
        let piloted: IndexMap<&str, Piloted> = pilot
            .predictions()
            .filter_map(|(rule, finding)| Some((&*rule.id, Piloted::new(pilot.evidence(), rule, finding)?)))
            .collect();
        let mut given = IndexMap::new();
        for effect in effects {
            let ids = Vec::from_iter(study.predictions.iter().map(|rule| &rule.id));
            let named =
                effect.rule.as_ref().map(|id| Mistake::find("--effect", "rule", id, &ids)).transpose()?;
            let named = named.map(|index| leaves(&study.predictions[index], &study.predictions));
            let is_meant = |id: &str| named.as_ref().is_none_or(|named| named.contains(id));
            for (&id, rule) in piloted.iter().filter(|(id, _)| is_meant(id)) {
                let size = if effect.in_deviations { rule.effect_of(effect.size) } else { effect.size };
                given.insert(id, rule.at(size));
            }
        }
        let per_seed = Rate::of(suite, pilot)?;
        let looks = looks.or(study.stopping.as_ref().map(|own| own.looks.len())).unwrap_or(USUAL_LOOKS);
        let on_twins = on_twins(study);
        let of_twins = Evidence { study: &on_twins, ..pilot.evidence() };
        let twin_findings = of_twins.decide(study.seeds);
        let twins = on_twins
            .predictions
            .iter()
            .zip(&twin_findings)
            .filter(|(rule, _)| !matches!(rule.form(), Form::Information(_)))
            .filter_map(|(rule, finding)| Piloted::new(of_twins, rule, finding));
        let twins: IndexMap<&str, Piloted> = twins.map(|own| (own.rule.id.as_str(), own)).collect();
        let size_of = |parts: &[(&Piloted, Supposition)], is_conjunction: bool| {
            let (seeds, reached) = seeds_needed(parts, power).unzip();
            let scaled = |rate: Option<f64>| Some(rate? * seeds? as f64);
            let takes = Rate {
                calls: scaled(per_seed.calls).map(f64::round),
                seconds: scaled(per_seed.seconds),
                cost: scaled(per_seed.cost),
            };
            let own = parts.first().filter(|_| !is_conjunction);
            let sequential = own
                .zip(seeds)
                .and_then(|((own, truth), seeds)| own.with_stopping(*truth, seeds, looks, power));
            let with_stopping = sequential.map(|(most_seeds, mean_seeds)| Sequential {
                most_seeds,
                mean_seeds,
                mean_calls: per_seed.calls.map(|calls| (calls * mean_seeds).round()),
            });
            Size {
                effect: own.map(|(_, truth)| truth.effect),
                seeds,
                power: reached,
                takes,
                with_stopping,
                expected: None,
            }
        };
        let plan_for = |(rule, finding): (&'a Prediction, &Finding)| {
            let parts = leaves(rule, &study.predictions).into_iter().map(|id| piloted.get(id));
            let Some(parts) = parts.collect::<Option<Vec<_>>>() else {
                let notes = vec![match finding.sample.len() {
                    1 => "its yoked seeds are one unit, which shows nothing of the spread; play a pilot with 4 seeds or more".into(),
                    _ => format!("the pilot has no figures for it: {}", finding.reasons.join("; ")),
                }];
                return (rule.id.as_str(), RulePlan { notes, ..RulePlan::default() });
            };
            let own = piloted.get(rule.id.as_str());
            let size = |suppose: &dyn Fn(&Piloted) -> Supposition| {
                let size = size_of(
                    &Vec::from_iter(parts.iter().map(|&part| (part, suppose(part)))),
                    rule.is_conjunction(),
                );
                let twin = twins.get(rule.id.as_str()).zip(size.effect);
                Size {
                    expected: twin.map(|(twin, effect)| size_of(&[(twin, twin.at(effect))], false).into()),
                    ..size
                }
            };
            let given_for = |part: &Piloted| given.get(part.rule.id.as_str()).copied();
            let is_given = parts.iter().any(|part| given_for(part).is_some());
            let plan = RulePlan {
                at_pilot: size(&|part| part.observed),
                sd: own.map(|own| own.sd),
                cautious: Some(size(&|part| part.cautious())),
                at_effect: is_given.then(|| size(&|part| given_for(part).unwrap_or(part.observed))),
                notes: own.map(|own| notes(own, finding)).unwrap_or_default(),
            };
            (rule.id.as_str(), plan)
        };
        let rules = pilot.predictions().map(plan_for).collect();
        Ok(Self {
            power,
            pilot_seeds: study.seeds.count,
            looks,
            per_seed,
            rules,
            warnings: pilot.warnings(),
            pilot,
        })
    }

    fn table(&self) -> String {
        let mut table = Table::new(
            "Rule",
            ["Supposing", "Effect", "Seeds", "Power", "Calls", "Time", "Cost", "With stopping"],
        );
        for ((rule, finding), plan) in self.pilot.predictions().zip(self.rules.values()) {
            let Some(cautious) = &plan.cautious else { continue };
            let sizes = [("the pilot's", &plan.at_pilot), ("cautious", cautious)];
            let given = plan.at_effect.as_ref().map(|size| ("--effect", size));
            let mut rows = Vec::new();
            for (supposing, size) in sizes.into_iter().chain(given) {
                rows.push((supposing.to_owned(), size));
                rows.extend(
                    size.expected.as_deref().map(|twin| (format!("{supposing}, expected metric"), twin)),
                );
            }
            for (supposing, size) in rows {
                let cells = [
                    supposing,
                    Digits::of(finding, 4).signed(size.effect),
                    size.seeds.map_or("out of reach".into(), |seeds| seeds.to_string()),
                    figure(size.power, 2),
                    figure(size.takes.calls, 0),
                    size.takes.seconds.map_or("–".into(), duration),
                    figure(size.takes.cost, 2),
                    size.with_stopping.as_ref().map_or("–".into(), |own| {
                        format!(
                            "up to {} seeds; on average {:.1}, with {} calls",
                            own.most_seeds,
                            own.mean_seeds,
                            figure(own.mean_calls, 0)
                        )
                    }),
                ];
                table.row(escape(&rules::label(&rule.id, rule.primary, false)), cells);
            }
        }
        table.to_string()
    }

    pub fn markdown(&self) -> String {
        let warnings = self.warnings.iter().filter(|warning| *warning != super::STUB_NOTICE);
        let warnings = warnings.map(|warning| format!("> In the pilot: {}", escape(warning)));
        let notes = self.rules.iter().flat_map(|(id, plan)| {
            plan.notes.iter().map(move |note| format!("- {}: {}.", escape(id), escape(note)))
        });
        let method = format!(
            "The fewest seeds with which each rule passes in {:.0}% of studies, from a pilot of {}. A pilot tends to \
             overstate, so plan on the cautious row, which takes the least effect that the pilot supports with {:.0}% \
             confidence. Out of reach means that {MOST_SEEDS} seeds are not enough. Calls, time and cost are at the pilot's \
             rate, without the gate and the menu test. Stopping supposes {} equal looks, at that rule alone.",
            100.0 * self.power,
            self.pilot_seeds,
            100.0 * CAUTION,
            self.looks
        );
        let study = self.pilot.study();
        let used = study.all_cells().iter().map(|cell| cell.seed).fold(0, u32::max);
        let base = (used / 1000 + 1) * 1000 + study.seeds.base % 1000;
        let next = match study.exploratory {
            true => {
                "Set the seeds in the study file, and register it in this folder: col register STUDY".into()
            }
            false if study.stopping.is_some() => format!(
                "Set the seeds and the looks in the file, and confirm on fresh seeds: col register STUDY --seed-base {base} --out NEW"
            ),
            false => {
                format!("Confirm on fresh seeds: col register STUDY --seeds N --seed-base {base} --out NEW")
            }
        };
        let model = self.pilot.stored.registration.overrides.model.as_ref().map(|model| {
            format!(
                "These sizes are for {}, so give --model again, and the pilot's other flags.",
                escape(model)
            )
        });
        let parts = [method, self.table(), words::joined(notes, "\n"), model.unwrap_or_default(), next];
        words::joined(warnings.chain(parts).filter(|part| !part.is_empty()), "\n\n")
    }
}
