//! The games of a study, by condition, arm, seed and replicate.

use super::{Seeds, Study};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Group {
    pub condition: Option<String>,
    pub arm: String,
}

impl Group {
    pub fn parse(name: &str) -> Self {
        let (condition, arm) = name.split_once('/').unzip();
        Self { condition: condition.map(Into::into), arm: arm.unwrap_or(name).into() }
    }
}

impl std::fmt::Display for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.condition {
            Some(condition) => write!(f, "{condition}/{}", self.arm),
            None => f.write_str(&self.arm),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Block {
    Main,
    Menu,
    /// The cell's arm is a variant, under which the turns of a game are asked again.
    Influence,
}

impl Block {
    pub fn is_game(self) -> bool {
        self != Self::Influence
    }
}

/// One game of a study, or one variant of its turns.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cell {
    pub block: Block,
    pub group: Group,
    pub seed: u32,
    pub replicate: u32,
}

impl Cell {
    /// The game of another arm, with the same condition and seed.
    pub fn in_arm(&self, arm: &str) -> Self {
        let group = Group { condition: self.group.condition.clone(), arm: arm.into() };
        Self { block: Block::Main, group, ..*self }
    }

    /// The name under which its counts are summed.
    pub fn counted_under(&self) -> String {
        if self.block == Block::Menu { "menu test".into() } else { self.group.to_string() }
    }

    pub fn under_variant(&self, variant: &str) -> Self {
        Self { block: Block::Influence, ..self.in_arm(variant) }
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} seed {}", self.group, self.seed)?;
        if self.replicate > 0 { write!(f, " replicate {}", self.replicate) } else { Ok(()) }
    }
}

impl Study {
    /// Each condition with each arm, under the name by which predictions refer to the pair.
    pub fn groups(&self) -> Vec<Group> {
        self.under_each_condition(&Vec::from_iter(self.arms.keys().map(String::as_str)))
    }

    pub(super) fn under_each_condition(&self, arms: &[&str]) -> Vec<Group> {
        let mut conditions: Vec<Option<String>> = self.conditions.keys().cloned().map(Some).collect();
        if conditions.is_empty() {
            conditions.push(None);
        }
        let with_arms = |condition: Option<String>| {
            arms.iter().map(move |&arm| Group { condition: condition.clone(), arm: arm.into() })
        };
        conditions.into_iter().flat_map(with_arms).collect()
    }

    pub fn replicates(&self) -> u32 {
        self.fork.map_or(1, |fork| fork.replicates)
    }

    /// The games of some seeds. A seed's games stand together, because they share calls.
    pub fn cells(&self, seeds: Seeds) -> Vec<Cell> {
        self.cells_among(&self.groups(), seeds)
    }

    pub(super) fn cells_among(&self, groups: &[Group], seeds: Seeds) -> Vec<Cell> {
        let of_seed = |seed| groups.iter().flat_map(move |group| self.cells_of(group, seed));
        seeds.all().flat_map(of_seed).collect()
    }

    pub fn cells_of(&self, group: &Group, seed: u32) -> impl Iterator<Item = Cell> {
        let block = if self.is_variant(group) { Block::Influence } else { Block::Main };
        (0..self.replicates()).map(move |replicate| Cell { block, group: group.clone(), seed, replicate })
    }

    pub fn games(&self) -> Vec<Cell> {
        self.all_cells().into_iter().filter(|cell| cell.block.is_game()).collect()
    }

    /// All that has a row of results.
    pub fn all_cells(&self) -> Vec<Cell> {
        let of_sections = self.sections().flat_map(|section| section.cells(self));
        self.cells(self.seeds).into_iter().chain(of_sections).collect()
    }

    /// The registered length of a cell's game.
    pub fn rounds_of(&self, cell: &Cell) -> u32 {
        let condition = cell.group.condition.as_ref().and_then(|name| self.conditions.get(name));
        let own = condition.and_then(|condition| condition.settings.get("rounds")?.as_u64());
        let of_section = self.sections().find_map(|section| section.rounds_of(cell));
        of_section.or(own.map(|rounds| rounds as u32)).unwrap_or(self.game.rounds())
    }
}
