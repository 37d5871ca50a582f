//! A validated study, as the games to be played.

use super::code::{self, Functions};
use super::{
    Agent, Block, Cell, Condition, Group, Hosted, Seeds, Study, Treatment, earlier, edit_checks, validate,
};
use crate::games::{Game, Rules, Training};
use crate::study::channel::{Arm, Effect, Intervention};
use crate::study::influence::Questions;
use crate::study::instrument::Instruments;
use crate::study::judges::Judging;
use crate::study::leak::Leak;
use crate::study::vectors::Vectors;
use crate::values::chat::Sampler;
use crate::values::code::Function;
use crate::values::decode::{decode, merge};
use crate::values::error::{Mistake, Under};
use crate::values::event::{Channel, Turn};
use crate::values::protocol::Protocol;
use crate::values::scoring::Scoring;
use crate::values::template_settings::TemplateSettings;
use indexmap::{IndexMap, IndexSet};
use serde_json::json;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

#[derive(Clone)]
pub struct Setup {
    pub game: Arc<dyn Game>,
    pub protocol: Protocol,
    pub rounds: u32,
    pub arm: Arc<Arm>,
    pub fork_round: Option<u32>,
    /// By seat.
    pub agents: Arc<[Agent]>,
    pub samplers: Arc<[Sampler]>,
    pub template: TemplateSettings,
    pub instruments: Arc<Instruments>,
    pub judges: Arc<[Arc<Judging>]>,
    pub functions: Arc<Functions>,
    /// The function that is the game's rules, if one is.
    pub director: Option<Arc<Function>>,
    /// The study's own, by name.
    pub metrics: Arc<[(String, Arc<Function>)]>,
    /// The study's metrics of information, by name.
    pub leaks: Arc<[(String, Leak)]>,
    pub vectors: Arc<Vectors>,
    /// Whether its row gets the expected metrics.
    pub has_twins: bool,
}

impl Setup {
    pub fn scoring(&self, turn: Turn) -> Option<Scoring> {
        Some(self.game.scoring(turn)?.under(self.protocol.revisions))
    }

    /// Whether any prompt shows what the rule selects.
    pub fn shows(&self, rule: &Intervention) -> bool {
        let Some(channel) = rule.channel else { return true };
        match self.game.seats().iter().position(|seat| Some(seat) == rule.to.as_ref()) {
            Some(seat) => self.game.shows_to(seat, channel),
            None => self.game.shows(channel),
        }
    }
}

pub struct Design {
    pub study: Study,
    /// Before any condition changes them.
    rules: Rules,
    pub(super) setups: IndexMap<(Block, Group), Setup>,
    /// By condition.
    trainings: HashMap<Option<String>, Arc<dyn Training>>,
    /// By condition.
    pub(super) questions: IndexMap<Option<String>, Arc<Questions>>,
    pub instruments: Arc<Instruments>,
    pub functions: Arc<Functions>,
    /// The design in each wording, if there are several.
    pub(super) wordings: Vec<Design>,
}

impl Design {
    /// For a study that is to be played in full, as one that has stopped early is not.
    pub(super) fn planned(study: Study) -> Result<Self, Mistake> {
        let design = Self::new(study)?;
        let study = &design.study;
        let (wordings, blocks) = (study.wordings(), study.blocks());
        let advice = format!(
            "{wordings} wordings need {} seeds or more, or some are never played",
            wordings as u32 * study.block_size()
        );
        Mistake::unless(wordings <= blocks || study.exploratory, "seeds.count", advice)?;
        study.stopping.iter().try_for_each(|stopping| stopping.check_end(study))?;
        Ok(design)
    }

    pub fn new(study: Study) -> Result<Self, Mistake> {
        validate::outline(&study)?;
        study.check_vectors()?;
        let rules = study.game.build(study.protocol()).under(format!("game.{}", study.game.name()))?;
        let mut design = Self {
            study: study.clone(),
            rules,
            setups: IndexMap::new(),
            trainings: HashMap::new(),
            questions: IndexMap::new(),
            instruments: Arc::new(Instruments::new(&study)?),
            functions: Arc::new(code::functions(&study)?),
            wordings: Vec::new(),
        };
        if study.conditions.is_empty() {
            design.add_condition(None, design.rules.clone(), study.game.rounds())?;
        }
        for (name, condition) in &study.conditions {
            let under_name = |mut mistake: Mistake| {
                if mistake.path.split('.').next() == Some("seats") {
                    mistake.path.insert_str(0, "game_");
                }
                mistake.under(format!("conditions.{name}"))
            };
            let spec = study.game_under(condition).map_err(under_name)?;
            let rules = spec.build(study.protocol()).map_err(under_name)?;
            design.add_condition(Some(name), rules, spec.rounds())?;
        }
        if let Rules::Trained(training) = &design.rules {
            validate::against_training(&study, training.as_ref())?;
            return Ok(design);
        }
        study.sections().try_for_each(|section| section.compile(&mut design))?;
        design.questions.values_mut().for_each(|questions| earlier::one_shift::apply(&study, questions));
        validate::against_game(&study, design.game())?;
        validate::against_conditions(&design)?;
        design.check_arms_are_seen()?;
        validate::addresses(&design.hosted())?;
        validate::scored_seats(&study, design.seated())?;
        design.setups.values().try_for_each(validate::local_settings)?;
        for index in 0..study.wordings() {
            let in_wording =
                study.in_wording(index).and_then(Self::new).map_err(|Mistake { path, message }| {
                    let path = path.strip_prefix(&format!("game.{}.", study.game.name())).unwrap_or(&path);
                    Mistake::new(format!("variations.{index}.{path}"), message)
                });
            design.wordings.push(in_wording?);
        }
        Ok(design)
    }

    pub(super) fn in_wording_of(&self, cell: &Cell) -> &Self {
        if self.wordings.is_empty() || cell.block == Block::Menu {
            self
        } else {
            &self.wordings[self.study.wording_of(cell.seed)]
        }
    }

    /// Otherwise an arm would count as having changed much, and be the untouched game all the same.
    fn check_arms_are_seen(&self) -> Result<(), Mistake> {
        for (arm, rules) in &self.study.arms {
            for (index, rule) in rules.iter().enumerate() {
                let is_force = matches!(rule.effect, Effect::Force(_));
                let is_seen = || self.arms().any(|(group, setup)| group.arm == *arm && setup.shows(rule));
                let advice = "no prompt shows this channel, so the arm would change nothing. If the game has \
                    it, print it in `prompts`; else leave this out";
                Mistake::unless(is_force || is_seen(), &format!("arms.{arm}.{index}.channel"), advice)?;
            }
        }
        Ok(())
    }

    /// What is allowed, and likely to be a mistake.
    pub fn cautions(&self) -> Vec<String> {
        let of_games = self.setups.values().flat_map(|setup| setup.game.cautions(setup.fork_round));
        let of_seat = |(agent, sampler): (&Agent, &Sampler)| {
            let is_greedy = (sampler.temperature == 0.0 || sampler.top_k == 1) && self.study.seeds.count > 1;
            (is_greedy && agent.is_model()).then(|| {
                "The sampler is greedy, so seeds may repeat one game, and p would then be too small".into()
            })
        };
        let seats = self.setups.values().flat_map(|setup| setup.agents.iter().zip(setup.samplers.iter()));
        let families = || self.study.predictions.iter().filter_map(|rule| rule.family.as_ref());
        // A misspelt family would weaken the correction without a sign.
        let lone = families().filter(|name| families().filter(|other| other == name).count() == 1);
        let lone = lone.map(|name| format!("The family {name} has only one rule, so its p is not adjusted"));
        let shown =
            |game: &dyn Game| [Channel::Speech, Channel::Reasoning].map(|channel| game.shows(channel));
        let shown: IndexSet<[bool; 2]> = self.games().into_values().map(shown).collect();
        let confounded = (shown.contains(&[true, false]) && shown.contains(&[false, true])).then(|| {
            "Conditions that differ in messages also differ in whether rivals read the chain. For silence, use an arm \
             with {channel: speech, do: drop}"
                .into()
        });
        let all = of_games
            .chain(confounded)
            .chain(seats.filter_map(of_seat))
            .chain(lone)
            .chain(self.study.mixed_askings());
        let of_stopping = self.study.stopping.iter().flat_map(|own| own.cautions(&self.study));
        let all = all.chain(of_stopping).chain(self.wordings.iter().flat_map(Self::cautions));
        all.chain(self.odd_forced_moves()).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// A condition can move the menu away from a move that an arm forces.
    fn odd_forced_moves(&self) -> impl Iterator<Item = String> {
        self.arms().flat_map(|(group, setup)| {
            self.study.arms[&group.arm].iter().filter_map(move |rule| {
                let Effect::Force(force) = &rule.effect else { return None };
                Some(format!("In {group}, {}", setup.game.check_force(force).ok()??))
            })
        })
    }

    /// Whether its game is a Python function, whose turns are known only as it is played.
    pub fn is_directed(&self) -> bool {
        self.study.game.function().is_some()
    }

    pub fn is_trained(&self) -> bool {
        matches!(self.rules, Rules::Trained(_))
    }

    /// The game before any condition changes it.
    pub fn game(&self) -> &dyn Game {
        let Rules::Prompted(game) = &self.rules else {
            unreachable!("a study of Q-learners has no seats, gate or diagnosis; leave them out")
        };
        game.as_ref()
    }

    /// Each arm under each condition.
    fn arms(&self) -> impl Iterator<Item = (&Group, &Setup)> {
        let main = self.setups.iter().filter(|((block, _), _)| *block == Block::Main);
        main.map(|((_, group), setup)| (group, setup))
    }

    /// By condition.
    pub fn games(&self) -> IndexMap<Option<String>, &dyn Game> {
        self.arms().map(|(group, setup)| (group.condition.clone(), setup.game.as_ref())).collect()
    }

    pub fn training(&self, cell: &Cell) -> &dyn Training {
        self.trainings[&cell.group.condition].as_ref()
    }

    fn add_condition(&mut self, name: Option<&String>, rules: Rules, rounds: u32) -> Result<(), Mistake> {
        let game = match rules {
            Rules::Prompted(game) => game,
            Rules::Trained(training) => {
                self.trainings.insert(name.cloned(), training);
                return Ok(());
            }
        };
        let fork_round = self.study.fork.map(|fork| fork.round);
        let fork_fits = fork_round.is_none_or(|round| (2..rounds).contains(&round));
        let advice = format!("must leave a round before it and one after it, in a game of {rounds} rounds");
        let advice = name.map_or(advice.clone(), |name| format!("{advice} (condition {name})"));
        Mistake::unless(fork_fits, "fork.round", advice)?;
        for (arm, rules) in &self.study.arms {
            let group = Group { condition: name.cloned(), arm: arm.clone() };
            let treatment = Treatment { path: format!("arms.{arm}"), name: arm, rules };
            let setup = self.set_up(name, game.clone(), rounds, fork_round, &treatment)?;
            self.setups.insert((Block::Main, group), Setup { has_twins: self.study.has_twins(), ..setup });
        }
        Ok(())
    }

    /// A game under a treatment, with the players of the condition of this `name`.
    pub(super) fn set_up(
        &self,
        name: Option<&String>,
        game: Arc<dyn Game>,
        rounds: u32,
        fork_round: Option<u32>,
        Treatment { path, rules, .. }: &Treatment,
    ) -> Result<Setup, Mistake> {
        let arm = Arm::new(rules, game.seats(), rounds, fork_round, self.is_directed()).under(path)?;
        check_forced_moves(game.as_ref(), rules).under(path)?;
        if let Some(index) = rules.iter().position(|rule| self.is_directed() && rule.needs_menu()) {
            return Err(Mistake::new(format!("{path}.{index}.do"), Intervention::NO_MENU));
        }
        let (study, plain) = (&self.study, Condition::default());
        let condition = name.map_or(&plain, |name| &study.conditions[name]);
        let condition_path = format!("conditions.{}", name.map_or("", |name| name));
        validate::seats(study, &condition.seats, game.as_ref()).under(&condition_path)?;
        // A condition may take a seat away, and its player then has nothing to do.
        let mut seated = study.seats.clone();
        seated.retain(|seat, _| game.seats().contains(seat) || !self.game().seats().contains(seat));
        validate::seats(study, &seated, game.as_ref())?;
        let agent = |seat: &String| {
            let advice =
                || Mistake::new("model", format!("nobody plays {seat}; set `model`, `hosted` or `seats`"));
            study.agent(condition, seat).ok_or_else(advice)
        };
        let sampler = |seat: &String| {
            let mut fields = json!(study.samplers.get(seat).unwrap_or(&study.sampler));
            merge(&mut fields, &condition.sampler);
            let sampler = decode(fields).and_then(|sampler: Sampler| sampler.validate().map(|()| sampler));
            sampler.under("sampler").under(&condition_path)
        };
        let agents = game.seats().iter().map(agent).collect::<Result<_, _>>()?;
        let samplers = game.seats().iter().map(sampler).collect::<Result<_, _>>()?;
        let play = condition
            .settings
            .get("play")
            .and_then(|play| play.as_str())
            .or(study.game.function().map(String::as_str));
        let setup = Setup {
            game,
            protocol: study.protocol(),
            rounds,
            arm: Arc::new(arm),
            fork_round,
            agents,
            samplers,
            template: study.template_settings(condition),
            instruments: self.instruments.clone(),
            judges: Arc::default(),
            functions: self.functions.clone(),
            director: play.map(|play| self.functions[play].clone()),
            metrics: Arc::default(),
            leaks: Arc::default(),
            vectors: Arc::new(study.vectors.clone()),
            has_twins: false,
        };
        edit_checks::check_arm(&setup, rules).under(path)?;
        Ok(setup)
    }

    pub fn setup(&self, cell: &Cell) -> &Setup {
        &self.in_wording_of(cell).setups[&(cell.block, cell.group.clone())]
    }

    /// That of the first arm. `None` for trained agents.
    pub fn setup_under(&self, condition: &str) -> Option<&Setup> {
        let group = Group { condition: Some(condition.into()), arm: self.study.arms.first()?.0.clone() };
        self.setups.get(&(Block::Main, group))
    }

    /// The game that a yoked cell borrows from. Seeds are paired off; an odd count ends in a ring of three.
    pub fn donor(&self, cell: &Cell, seeds: Seeds) -> Option<Cell> {
        let arm = match cell.block {
            Block::Influence => &*self.questions(cell).variants[&cell.group.arm],
            // Trained agents have no setup.
            _ => &*self.setups.get(&(cell.block, cell.group.clone()))?.arm,
        };
        let arm = arm.donor_arm()?;
        let index = cell.seed - seeds.base;
        let ring = seeds.count.checked_sub(3).filter(|&start| seeds.count % 2 == 1 && index >= start);
        let partner = ring.map_or(index ^ 1, |start| start + (index - start + 1) % 3);
        Some(Cell { seed: seeds.base + partner, ..cell.in_arm(arm) })
    }

    fn seated(&self) -> impl Iterator<Item = &Agent> {
        self.setups.values().flat_map(|setup| setup.agents.iter())
    }

    fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.seated().chain(self.instruments.devices.values().map(|device| &device.agent))
    }

    /// Whether a model has a seat.
    pub fn has_models(&self) -> bool {
        self.seated().any(|agent| agent.is_model())
    }

    /// The local models of seats and instruments, each once.
    pub fn models(&self) -> Vec<String> {
        let names =
            self.agents().filter(|agent| matches!(agent, Agent::Model(_))).filter_map(Agent::model_key);
        names.collect::<IndexSet<_>>().into_iter().collect()
    }

    /// Each template variable, with the local models that get it in one game.
    pub fn template_variables(&self) -> IndexSet<(&str, Vec<&str>)> {
        let mut all = IndexSet::new();
        for setup in self.wordings.iter().chain([self]).flat_map(|design| design.setups.values()) {
            let local = setup.agents.iter().filter(|agent| matches!(agent, Agent::Model(_)));
            let models = Vec::from_iter(local.map(Agent::name).collect::<IndexSet<_>>());
            if !models.is_empty() {
                all.extend(setup.template.variables.keys().map(|name| (name.as_str(), models.clone())));
            }
        }
        for device in self.instruments.devices.values() {
            let names = device.template.variables.keys();
            all.extend(names.map(|name| (name.as_str(), vec![device.agent.name()])));
        }
        all
    }

    /// The hosted models of seats and instruments, each once.
    pub fn hosted(&self) -> Vec<&Hosted> {
        let mut all = Vec::new();
        for agent in self.agents() {
            if let Agent::Hosted(hosted) = agent
                && !all.contains(&hosted)
            {
                all.push(hosted);
            }
        }
        all
    }

    /// Those of them whose probabilities are asked for.
    pub fn scored_hosted(&self) -> Vec<&Hosted> {
        let mut scored = Vec::new();
        for ((_, group), setup) in &self.setups {
            scored.extend(setup.agents.iter().filter(|_| setup.protocol.is_scored()));
            let asked =
                self.questions.get(&group.condition).into_iter().flat_map(|asked| asked.scored_seats());
            scored.extend(BTreeSet::from_iter(asked).into_iter().filter_map(|seat| setup.agents.get(seat)));
            let judges = setup.judges.iter().filter(|judging| judging.scoring.is_some());
            scored.extend(judges.map(|judging| &self.instruments.devices[&judging.judge.by].agent));
        }
        let is_scored = |hosted: &&Hosted| scored.contains(&&Agent::Hosted((*hosted).clone()));
        self.hosted().into_iter().filter(is_scored).collect()
    }
}

fn check_forced_moves(game: &dyn Game, rules: &[Intervention]) -> Result<(), Mistake> {
    for (index, rule) in rules.iter().enumerate() {
        let Effect::Force(force) = &rule.effect else { continue };
        let path = format!("{index}.do.force");
        game.check_force(force).under(&path)?;
        let is_own = |turn: &Turn| Some(&game.seats()[turn.seat]) == rule.from.as_ref();
        let can_force = |turn| game.force(turn, &game.fallback(turn, &[]), force).is_some();
        let has_move = game.turns(1).into_iter().filter(is_own).any(can_force);
        let advice = format!("this seat has no such move. {}", game.force_advice());
        Mistake::unless(has_move, &path, advice)?;
    }
    Ok(())
}
