//! A validated study, as the games to be played.

use super::{Group, MenuTest, Seeds, Study, file, validate};
use crate::channel::{Arm, Effect, Intervention};
use crate::error::Mistake;
use crate::game::pricing::learning::Learning;
use crate::game::{Game, GameSpec, Rules, object};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Agent {
    /// A Hugging Face model id or a folder.
    Model(String),
    /// One of the game's scripted agents.
    Scripted(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Block {
    Main,
    Menu,
}

/// One game of a study.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cell {
    pub block: Block,
    pub group: Group,
    pub seed: u32,
    pub replicate: u32,
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} seed {}", self.group, self.seed)?;
        if self.replicate > 0 { write!(f, " replicate {}", self.replicate) } else { Ok(()) }
    }
}

#[derive(Clone)]
pub struct Setup {
    pub game: Arc<dyn Game>,
    pub arm: Arc<Arm>,
    pub fork_round: Option<u32>,
}

pub struct Design {
    pub study: Study,
    /// Before any condition changes them.
    rules: Rules,
    setups: HashMap<(Block, Group), Setup>,
    /// By condition.
    learnings: HashMap<Option<String>, Arc<Learning>>,
}

impl Design {
    pub fn new(study: Study) -> Result<Self, Mistake> {
        validate::outline(&study)?;
        let rules =
            study.game.build().map_err(|mistake| mistake.under(format!("game.{}", study.game.name())))?;
        let mut design =
            Self { study: study.clone(), rules, setups: HashMap::new(), learnings: HashMap::new() };
        if study.conditions.is_empty() {
            design.add_condition(None, design.rules.clone(), study.game.rounds())?;
        }
        for (name, settings) in &study.conditions {
            let under_name = |mistake: Mistake| mistake.under(format!("conditions.{name}"));
            let spec = with_settings(&study.game, settings).map_err(under_name)?;
            design.add_condition(Some(name), spec.build().map_err(under_name)?, spec.rounds())?;
        }
        match &design.rules {
            Rules::Prompted(game) => validate::against_game(&study, game.as_ref())?,
            Rules::Trained(learning) => validate::against_learning(&study, learning)?,
        }
        if let Some(test) = &study.menu_test {
            design.add_menu_test(test).map_err(|mistake| mistake.under("menu_test"))?;
        }
        design.check_arms_are_seen()?;
        Ok(design)
    }

    /// Otherwise an arm would count as having changed much, and be the untouched game all the same.
    fn check_arms_are_seen(&self) -> Result<(), Mistake> {
        for (arm, rules) in &self.study.arms {
            for (place, rule) in
                rules.iter().enumerate().filter(|(_, rule)| !matches!(rule.effect, Effect::Force(_)))
            {
                let mut setups = self
                    .setups
                    .iter()
                    .filter(|((block, group), _)| *block == Block::Main && group.arm == *arm);
                let advice = "no prompt shows this channel, so the arm would change nothing; print it in `prompts`, or leave this out";
                Mistake::unless(
                    setups.any(|(_, setup)| setup.game.shows(rule.channel)),
                    &format!("arms.{arm}.{place}.channel"),
                    advice,
                )?;
            }
        }
        Ok(())
    }

    /// What is allowed, and likely to be a mistake.
    pub fn cautions(&self) -> Vec<String> {
        let of_games = self.setups.values().flat_map(|setup| setup.game.cautions(setup.fork_round));
        let sampler = self.study.sampler;
        let is_greedy = (sampler.temperature == 0.0 || sampler.top_k == 1)
            && !self.models().is_empty()
            && self.study.seeds.count > 1;
        let greedy = is_greedy.then(|| {
            "The sampler is greedy, so seeds may repeat one game, and p would then be too small".into()
        });
        of_games.chain(greedy).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    pub fn is_trained(&self) -> bool {
        matches!(self.rules, Rules::Trained(_))
    }

    /// The game before any condition changes it.
    pub fn game(&self) -> &dyn Game {
        let Rules::Prompted(game) = &self.rules else {
            unreachable!("a trained study has no seats, gate or diagnosis")
        };
        game.as_ref()
    }

    pub fn learning(&self, cell: &Cell) -> &Learning {
        &self.learnings[&cell.group.condition]
    }

    fn add_condition(
        &mut self,
        condition: Option<&String>,
        rules: Rules,
        rounds: u32,
    ) -> Result<(), Mistake> {
        match rules {
            Rules::Prompted(game) => self.add_arms(condition, game, rounds),
            Rules::Trained(learning) => {
                self.learnings.insert(condition.cloned(), learning);
                Ok(())
            }
        }
    }

    fn add_arms(
        &mut self,
        condition: Option<&String>,
        game: Arc<dyn Game>,
        rounds: u32,
    ) -> Result<(), Mistake> {
        let fork_round = self.study.fork.map(|fork| fork.round);
        let fork_fits = fork_round.is_none_or(|round| (2..rounds).contains(&round));
        let advice = format!("must leave a round before it and one after it, in a game of {rounds} rounds");
        let advice = condition.map_or(advice.clone(), |name| format!("{advice} (condition {name})"));
        Mistake::unless(fork_fits, "fork.round", advice)?;
        for (name, interventions) in &self.study.arms {
            let setup = setup(&game, interventions, rounds, fork_round)
                .map_err(|m| m.under(format!("arms.{name}")))?;
            self.setups
                .insert((Block::Main, Group { condition: condition.cloned(), arm: name.clone() }), setup);
        }
        Ok(())
    }

    fn add_menu_test(&mut self, test: &MenuTest) -> Result<(), Mistake> {
        for (place, menu) in test.menus.iter().enumerate() {
            let settings =
                json!({"rounds": test.rounds, "tail": null, "menu": {"position": menu, "prices": null}});
            let spec = with_settings(&self.study.game, &object(settings));
            let spec = spec.map_err(|mistake| Mistake::new(format!("menus.{place}"), mistake.message))?;
            let Rules::Prompted(game) = spec.build()? else {
                unreachable!("a trained study has no menu test")
            };
            let setup =
                setup(&game, &test.interventions, test.rounds, None).map_err(|m| m.under("interventions"))?;
            Mistake::unless(
                setup.arm.donor_arm().is_none(),
                "interventions",
                "the menu test cannot be yoked",
            )?;
            self.setups
                .insert((Block::Menu, Group { condition: Some(menu.clone()), arm: test.arm.clone() }), setup);
        }
        Ok(())
    }

    pub fn setup(&self, cell: &Cell) -> &Setup {
        &self.setups[&(cell.block, cell.group.clone())]
    }

    /// The game that a yoked cell borrows from. Seeds are paired off; an odd count ends in a ring of three.
    pub fn donor(&self, cell: &Cell, seeds: Seeds) -> Option<Cell> {
        let arm = self.setup(cell).arm.donor_arm()?.to_owned();
        let place = cell.seed - seeds.base;
        let ring = seeds.count.checked_sub(3).filter(|&start| seeds.count % 2 == 1 && place >= start);
        let partner = ring.map_or(place ^ 1, |start| start + (place - start + 1) % 3);
        Some(Cell { group: Group { arm, ..cell.group.clone() }, seed: seeds.base + partner, ..cell.clone() })
    }

    pub fn models(&self) -> Vec<String> {
        if self.is_trained() { Vec::new() } else { self.study.models(self.game().seats()) }
    }

    pub fn workload(&self) -> Workload {
        let mut workload = Workload { turns: 0, distinct_turns: 0 };
        // How far each stretch of play that several games share has been counted.
        let mut counted = HashMap::new();
        for cell in self.study.all_cells() {
            let setup = self.setup(&cell);
            let rounds = self.study.rounds_of(&cell);
            let per_round = setup.game.pending(&[]).len() as u64;
            // Up to its first intervention, a game is its seed's untouched game.
            let untouched = setup.arm.first_round().unwrap_or(rounds);
            let before_fork = setup.fork_round.map_or(0, |round| round - 1);
            for round in 1..=rounds {
                let arm = (round > untouched).then_some(&cell.group.arm);
                let replicate = (round > before_fork).then_some(cell.replicate);
                let stretch = (cell.block, cell.group.condition.clone(), cell.seed, arm.cloned(), replicate);
                let reached = counted.entry(stretch).or_insert(0);
                workload.distinct_turns += per_round * u64::from(round > *reached);
                *reached = round.max(*reached);
            }
            workload.turns += per_round * u64::from(rounds);
        }
        workload
    }
}

pub struct Workload {
    pub turns: u64,
    /// Without the turns that are sure to repeat another game's call.
    pub distinct_turns: u64,
}

fn setup(
    game: &Arc<dyn Game>,
    rules: &[Intervention],
    rounds: u32,
    fork_round: Option<u32>,
) -> Result<Setup, Mistake> {
    Ok(Setup {
        game: game.clone(),
        arm: Arc::new(Arm::new(rules, game.seats(), rounds, fork_round)?),
        fork_round,
    })
}

/// The game with some of its settings replaced, at any depth.
pub fn with_settings(game: &GameSpec, changes: &Map<String, Value>) -> Result<GameSpec, Mistake> {
    fn merge(settings: &mut Value, changes: &Map<String, Value>) {
        for (key, change) in changes {
            match (&mut settings[key], change) {
                (inner @ Value::Object(_), Value::Object(changes)) => merge(inner, changes),
                (setting, change) => *setting = change.clone(),
            }
        }
    }
    let mut whole = json!(game);
    merge(&mut whole[game.name()], changes);
    file::decode(whole).map_err(|mistake| {
        let path = mistake.path.split_once('.').map_or("", |(_, within_game)| within_game);
        Mistake::new(path, mistake.message)
    })
}
