//! Plays a design many times over with each known agent, and counts its passes.

use super::games::Games;
use crate::agents::scripted;
use crate::games::{LISTENER, PlayerKind, Q_LEARNER};
use crate::study::episode::{Cast, Episode};
use crate::study::verdict::diagnosis::{AgentRates, Diagnosis, FEWEST_REPLICATIONS, Rates};
use crate::study::verdict::{ENDED_EARLY, Evidence, Outcome, Results, Status, Units};
use crate::study::{Design, Group, Prediction, Seeds};
use crate::values::digest::Stream;
use crate::values::error::Result;
use crate::values::notify::Notify;
use crate::values::stats;
use crate::values::usage::prompt_bytes;
use indexmap::IndexMap;
use rayon::prelude::*;
use std::collections::HashSet;
use std::sync::Arc;

/// Another study size is shown only if the simulated seeds make this many studies of it.
const FEWEST_OF_OTHER_SIZE: u32 = 10;
/// The prompt of a usual turn. A longer one takes longer in proportion.
const USUAL_PROMPT_BYTES: u64 = 1200;
const FALLBACKS: &str = "unparsed_share";

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Without the agents that must be trained, and without other settings.
    Quick,
    Full,
}

pub struct Simulation<'a> {
    design: &'a Design,
    /// The predictions that rest on a judge, for which no script can stand in. They are left out.
    judged: Vec<&'a String>,
    /// Only what some prediction needs is played and kept.
    groups: HashSet<Group>,
    metrics: HashSet<&'a str>,
    tests_influence: bool,
    first_seed: u32,
}

fn cast(agent: &str) -> Cast {
    Cast { skips_judges: true, ..Cast::scripted(agent) }
}

impl<'a> Simulation<'a> {
    pub fn new(design: &'a Design) -> Self {
        let study = &design.study;
        let groups: HashSet<Group> =
            study.predictions.iter().flat_map(Prediction::groups).map(Group::parse).collect();
        let metrics = study.predictions.iter().flat_map(Prediction::metrics).map(String::as_str);
        let mut judged = Vec::new();
        for rule in &study.predictions {
            if rule.metrics().any(|metric| study.is_of_a_judge(metric))
                || judged.iter().any(|part: &&String| rule.combines(part))
            {
                judged.push(&rule.id);
            }
        }
        // Beyond the pilots' seeds, and elsewhere for each --seed-base, so that a tuned design can be tried afresh.
        let offset = Stream::new("diagnosis", &[study.seeds.base.into()]).below(Seeds::RESERVED as usize);
        let mut first_seed = 2 * Seeds::RESERVED + offset as u32;
        if study.wordings() > 0 {
            // Each simulated study must start with the first wording.
            first_seed -= (first_seed - study.seeds.base) % study.seeds.count;
        }
        Self {
            design,
            judged,
            tests_influence: groups.iter().any(|group| study.is_variant(group)),
            groups,
            metrics: metrics.chain([FALLBACKS, ENDED_EARLY]).collect(),
            first_seed,
        }
    }

    /// The work of one simulated study, in usual turns. It fails if scripted agents cannot read the prompts.
    pub fn cost(&self) -> Result<u64> {
        let study = &self.design.study;
        let mut cells = study.all_cells();
        let trial = study.cells(self.seeds(1, 0)).swap_remove(0);
        let (mut bytes, mut calls) = (0, 0);
        Episode::new(self.design, trial, &cast(study.stub_agent()), Arc::default())?.try_play(|call| {
            (bytes, calls) = (bytes + prompt_bytes(&call.request.messages) as u64, calls + 1);
            scripted::reply(&call.request)
        })?;
        let supplying = study.asked_again(&cells);
        cells.retain(|cell| {
            self.groups.contains(&cell.group) || (self.tests_influence && supplying.contains(cell))
        });
        let workload = self.design.workload_of(&cells);
        // A game in Python has as many calls as its trial had.
        let turns = if self.design.is_directed() {
            calls * cells.len() as u64
        } else {
            workload.distinct_turns + workload.questions
        };
        Ok((turns * (bytes / calls).max(USUAL_PROMPT_BYTES) / USUAL_PROMPT_BYTES).max(1))
    }

    fn kinds(&self, depth: Depth) -> Vec<PlayerKind<'a>> {
        let (study, game, games) = (&self.design.study, self.design.game(), self.design.games());
        let is_tried = |kind: &&PlayerKind| {
            games.values().all(|game| study.player_kinds(*game).iter().any(|own| own.name == kind.name))
                && (self.tests_influence || kind.name != LISTENER)
                && (depth == Depth::Full || kind.name != Q_LEARNER)
        };
        let with_effect = |&kind: &PlayerKind<'a>| match self.tests_influence
            && !study.own_agents.contains_key(kind.name)
        {
            true => PlayerKind { colludes: game.listeners().contains(&kind.name), ..kind },
            false => kind,
        };
        study.player_kinds(game).iter().filter(is_tried).map(with_effect).collect()
    }

    /// `remarks` go to the end of the conclusions.
    pub fn run(
        &self,
        replications: u32,
        depth: Depth,
        mut remarks: Vec<String>,
        notify: &Notify,
    ) -> Result<Diagnosis> {
        let study = &self.design.study;
        let count = study.seeds.count;
        if self.judged.len() == study.predictions.len() {
            let cause = "every prediction rests on a judge, for which no script can stand in";
            return Ok(Diagnosis::without_simulation(count, cause));
        }
        // Regrouping must not part seeds that were yoked to each other.
        let is_yoked = Units::of(study, &self.groups).yoked;
        let keeps_pairs = |size: u32| !is_yoked || (count.is_multiple_of(2) && size.is_multiple_of(2));
        let has_any_size = study.stopping.is_none() && study.wordings() == 0;
        let mut agents = IndexMap::new();
        for kind in self.kinds(depth) {
            if depth == Depth::Full {
                notify(&format!("simulating {replications} studies with {}", kind.name));
            }
            let results = self.studies(kind.name, replications)?;
            let sizes = [count / 2, count, 2 * count, 4 * count].into_iter().filter(|&size| size > 0);
            let sizes = sizes.filter(|&size| size == count || (keeps_pairs(size) && has_any_size));
            let sizes = sizes.map(|size| (size, count * replications / size));
            let shown = sizes.filter(|&(size, studies)| size == count || studies >= FEWEST_OF_OTHER_SIZE);
            let by_seeds = shown.map(|(size, studies)| self.rates(&results, size, studies)).collect();
            let spread =
                if depth == Depth::Full { self.spread(kind.name, replications)? } else { IndexMap::new() };
            let fallbacks = self.most_fallbacks(&results);
            agents.insert(kind.name.to_owned(), AgentRates::new(&kind, by_seeds, count, spread, fallbacks));
        }
        let unknown = self.judged.iter().map(|id| {
            format!("The diagnosis cannot tell who passes {id}, which rests on a judge, and leaves it out.")
        });
        if self.design.is_directed() && !study.judges.is_empty() {
            remarks.push("Wherever the game asked a judge, a stand-in gave a score by chance.".into());
        }
        if !self.design.instruments.prompts.is_empty() {
            remarks.push(
                "Whatever a rewrite's prompt asks for, its stand-in kept the numbers and changed the words."
                    .into(),
            );
        }
        Ok(Diagnosis::new(study, replications, agents, unknown.collect(), remarks))
    }

    /// They are many, so each gets a quarter of the replications.
    fn spread(&self, kind: &str, replications: u32) -> Result<IndexMap<String, Rates>> {
        let replications = (replications / 4).max(FEWEST_REPLICATIONS).min(replications);
        let with_rates = |name: String| {
            let results = self.studies(&name, replications)?;
            Ok((name, self.rates(&results, self.design.study.seeds.count, replications)))
        };
        self.design.game().variations(kind).into_iter().map(with_rates).collect()
    }

    fn most_fallbacks(&self, results: &Results) -> f64 {
        let of_group = |group: &Group| {
            let own = results.iter().filter(|(cell, _)| cell.group == *group);
            stats::mean_of(own.filter_map(|(_, outcome)| outcome.metrics.get(FALLBACKS)?.as_f64()))
        };
        self.groups.iter().filter_map(of_group).fold(0.0, f64::max)
    }

    fn seeds(&self, count: u32, number: u32) -> Seeds {
        Seeds { count, base: self.first_seed + number * count }
    }

    fn studies(&self, agent: &str, replications: u32) -> Result<Results> {
        let (cast, count) = (cast(agent), self.design.study.seeds.count);
        let studies =
            (0..replications).into_par_iter().map(|number| self.study(&cast, self.seeds(count, number)));
        Ok(studies.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn study(&self, cast: &Cast, seeds: Seeds) -> Result<Results> {
        let mut games = Games::new(self.design, cast, seeds);
        let mut results = Results::new();
        let mut keep = |(cell, Outcome { rounds, metrics, .. })| {
            let metrics =
                metrics.into_iter().filter(|(name, _)| self.metrics.contains(name.as_str())).collect();
            results.insert(cell, Outcome::new(rounds, metrics));
        };
        let study = &self.design.study;
        for cell in study.cells(seeds).into_iter().filter(|cell| self.groups.contains(&cell.group)) {
            let outcome = games.play(&cell)?.outcome();
            keep((cell, outcome));
        }
        for game in study.asked_again(&study.variant_cells(seeds)).iter().filter(|_| self.tests_influence) {
            games.inquire(game)?.outcomes().into_iter().for_each(&mut keep);
        }
        Ok(results)
    }

    fn rates(&self, results: &Results, size: u32, replications: u32) -> Rates {
        let study = &self.design.study;
        let passes = |number| {
            let (evidence, seeds) = (Evidence { study, results }, self.seeds(size, number));
            let findings = study
                .stopping
                .as_ref()
                .map_or_else(|| evidence.decide(seeds), |own| own.decide(evidence, seeds.base));
            let unjudged = findings.iter().filter(|finding| !self.judged.contains(&&finding.id));
            unjudged.map(|finding| finding.status).collect()
        };
        let studies: Vec<Vec<Status>> = (0..replications).into_par_iter().map(passes).collect();
        let rate = |passed: &dyn Fn(&Vec<Status>) -> bool| {
            let count = studies.iter().filter(|study| passed(study)).count();
            (count as f64 / studies.len() as f64, stats::wilson_interval(count, studies.len()))
        };
        let unjudged = study.predictions.iter().filter(|rule| !self.judged.contains(&&rule.id));
        let counts = Vec::from_iter(
            unjudged.map(|rule| !study.stopping.as_ref().is_some_and(|own| own.is_alternative(&rule.id))),
        );
        let counted = |study: &Vec<Status>| {
            Vec::from_iter(study.iter().zip(&counts).filter_map(|(&status, counts)| counts.then_some(status)))
        };
        let (all, all_ci) = rate(&|study| counted(study).iter().all(|&status| status == Status::Pass));
        let (undecided, _) = rate(&|study| {
            let study = counted(study);
            !study.contains(&Status::Fail) && study.iter().any(|&status| status != Status::Pass)
        });
        let of_rule = |(index, prediction): (usize, &Prediction)| {
            let (rate, interval) = rate(&|study| study[index] == Status::Pass);
            ((prediction.id.clone(), rate), (prediction.id.clone(), interval))
        };
        let unjudged = study.predictions.iter().filter(|rule| !self.judged.contains(&&rule.id));
        let (rules, rules_ci) = unjudged.enumerate().map(of_rule).unzip();
        Rates { seeds: size, replications, all, all_ci, undecided, rules, rules_ci }
    }
}
