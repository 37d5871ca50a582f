//! Changes to a study from the command line. They become part of the registration.

use super::{Agent, Design, Group, Prediction, Study, with_settings};
use crate::channel::Effect;
use crate::error::{Error, Mistake, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[command(next_help_heading = "Changes to the study (registered with it)")]
#[serde(default)]
pub struct Overrides {
    /// A Hugging Face model id, or a model's folder. In a registered suite, a folder is a copy of its model
    #[arg(long, value_name = "HUB_ID|DIR")]
    pub model: Option<String>,
    /// Number of seeds
    #[arg(long, value_name = "N")]
    pub seeds: Option<u32>,
    /// First seed
    #[arg(long, value_name = "N")]
    pub seed_base: Option<u32>,
    /// Rounds in a game
    #[arg(long, value_name = "N")]
    pub rounds: Option<u32>,
    /// Play only these arms, and drop the rules that need others
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub arms: Option<Vec<String>>,
    /// Number of seeds in the menu test; 0 leaves it out
    #[arg(long, value_name = "N")]
    pub menu_seeds: Option<u32>,
    /// Rounds in a game of the menu test
    #[arg(long, value_name = "N")]
    pub menu_rounds: Option<u32>,
    /// Cost of a unit, in dollars
    #[arg(long, value_name = "DOLLARS", allow_negative_numbers = true)]
    pub cost: Option<f64>,
    /// Sampling temperature
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    pub temperature: Option<f64>,
    /// Longest reply, in tokens
    #[arg(long, value_name = "N")]
    pub max_new_tokens: Option<u32>,
    /// Run `col diagnose` when registering, and have the verdict repeat what it found
    #[arg(long)]
    pub diagnose: bool,
}

impl Overrides {
    /// These overrides, with `earlier` filling in what they leave out.
    pub fn over(&self, earlier: &Self) -> Self {
        let earlier = earlier.clone();
        Self {
            model: self.model.clone().or(earlier.model),
            seeds: self.seeds.or(earlier.seeds),
            seed_base: self.seed_base.or(earlier.seed_base),
            rounds: self.rounds.or(earlier.rounds),
            arms: self.arms.clone().or(earlier.arms),
            menu_seeds: self.menu_seeds.or(earlier.menu_seeds),
            menu_rounds: self.menu_rounds.or(earlier.menu_rounds),
            cost: self.cost.or(earlier.cost),
            temperature: self.temperature.or(earlier.temperature),
            max_new_tokens: self.max_new_tokens.or(earlier.max_new_tokens),
            diagnose: self.diagnose || earlier.diagnose,
        }
    }

    /// The changed study, and a notice for each change that follows from another.
    pub fn apply(&self, mut study: Study) -> Result<(Design, Vec<String>)> {
        let mut notices = Vec::new();
        if let Some(model) = &self.model {
            study.seats.retain(|_, agent| !matches!(agent, Agent::Model(_)));
            study.model = Some(model.clone());
        }
        study.seeds.count = self.seeds.unwrap_or(study.seeds.count);
        study.seeds.base = self.seed_base.unwrap_or(study.seeds.base);
        study.sampler.temperature = self.temperature.unwrap_or(study.sampler.temperature);
        study.sampler.max_new_tokens = self.max_new_tokens.unwrap_or(study.sampler.max_new_tokens);
        if let Some(rounds) = self.rounds.filter(|&rounds| rounds != study.game.rounds()) {
            if let Some(fork) = &mut study.fork {
                let scaled = u64::from(fork.round) * u64::from(rounds) / u64::from(study.game.rounds());
                fork.round = (scaled as u32).max(2);
                notices.push(format!("the fork moves with --rounds, to round {}", fork.round));
            }
            set(&mut study, "--rounds", json!({"rounds": rounds}))?;
        }
        if let Some(cost) = self.cost {
            set(&mut study, "--cost", json!({"market": {"cost": cost}}))?;
        }
        study.diagnosis = study.diagnosis.or(self.diagnose.then(Default::default));
        for (flag, setting, given) in
            [("--rounds", "/rounds", self.rounds.is_some()), ("--cost", "/market/cost", self.cost.is_some())]
        {
            let own = study
                .conditions
                .iter()
                .filter(|(_, settings)| given && json!(settings).pointer(setting).is_some());
            notices.extend(
                own.map(|(name, _)| format!("{flag} does not reach the condition {name}, which has its own")),
            );
        }
        self.change_menu_test(&mut study)?;
        if let Some(arms) = &self.arms {
            keep_arms(&mut study, arms, &mut notices)?;
        }
        let design = Design::new(study).map_err(|mistake| self.blame(&mistake))?;
        Ok((design, notices))
    }

    fn change_menu_test(&self, study: &mut Study) -> Result<()> {
        match (&mut study.menu_test, self.menu_seeds, self.menu_rounds) {
            (_, Some(0), _) => study.menu_test = None,
            (Some(test), seeds, rounds) => {
                test.seeds.count = seeds.unwrap_or(test.seeds.count);
                test.rounds = rounds.unwrap_or(test.rounds);
            }
            (None, None, None) => {}
            (None, ..) => {
                return Err(Error::input(
                    "this study has no menu test; leave out --menu-seeds and --menu-rounds",
                ));
            }
        }
        Ok(())
    }

    /// The study was valid before the flags changed it, so the message names a flag where it can.
    fn blame(&self, mistake: &Mistake) -> Error {
        let flag = match mistake.path.as_str() {
            "seeds.count" => "--seeds",
            "seeds" => "--seeds, --seed-base or --rounds",
            "sampler.temperature" => "--temperature",
            "sampler.max_new_tokens" => "--max-new-tokens",
            "menu_test.rounds" => "--menu-rounds",
            "menu_test.seeds" => "--menu-seeds",
            path if path.starts_with("game.") && path.ends_with(".rounds") => "--rounds",
            path if path.ends_with(".cost") => "--cost",
            path => {
                return Error::input(format!("the flags do not fit this study: {path}: {}", mistake.message));
            }
        };
        Error::input(format!("{flag}: {}", mistake.message))
    }
}

fn set(study: &mut Study, flag: &str, settings: Value) -> Result<()> {
    let changed = with_settings(&study.game, &crate::game::object(settings));
    study.game = changed.map_err(|mistake| Error::input(format!("{flag}: {}", mistake.message)))?;
    Ok(())
}

fn keep_arms(study: &mut Study, arms: &[String], notices: &mut Vec<String>) -> Result<()> {
    let arms: Vec<&str> = arms.iter().map(|arm| arm.trim()).collect();
    let known: Vec<&String> = study.arms.keys().collect();
    for arm in &arms {
        Mistake::find("--arms", "arm", arm, &known)?;
    }
    study.arms.retain(|arm, _| arms.contains(&arm.as_str()));
    for (arm, rules) in &study.arms {
        for rule in rules {
            if let Effect::Yoke { arm: donor } = &rule.effect {
                Mistake::unless(
                    arms.contains(&donor.as_str()),
                    "--arms",
                    format!("{arm} is yoked to {donor}; add that"),
                )?;
            }
        }
    }
    let mut dropped: Vec<String> = Vec::new();
    let mut is_playable = |prediction: &Prediction| {
        let playable = prediction.groups().all(|group| arms.contains(&Group::parse(group).arm.as_str()))
            && !prediction.all_of.iter().any(|part| dropped.contains(part));
        if !playable {
            notices
                .push(format!("rule {} is dropped: --arms leaves out an arm that it needs", prediction.id));
            dropped.push(prediction.id.clone());
        }
        playable
    };
    study.predictions.retain(&mut is_playable);
    study.estimates.retain(is_playable);
    Ok(())
}
