//! `verdict.md`

use super::figure::Figure;
use super::markdown::{Table, escape, figure};
use super::{
    Evaluation, amendments, design, diagnosis, health, notices, opening, outcomes, provenance, rewrites,
    rules, sections, warnings, words,
};
use crate::study::Group;
use crate::suite::Origin;
use crate::values::stats;
use indexmap::IndexMap;

/// A longer per-seed table would bury the rest.
const SEEDS_SHOWN: u32 = 60;

impl Evaluation {
    /// What was found, the warnings, and each rule's outcome.
    fn summary(&self) -> String {
        let warnings = warnings::all(self).worst_first();
        let mut parts =
            Vec::from_iter(warnings.iter().map(|warning| format!("> **{}**", escape(&warning.text))));
        let told = opening::parts(self, &warnings).into_iter();
        // Nothing may come before the word that this is a rehearsal.
        let first = usize::from(self.stored.registration.stub);
        parts.splice(first..first, told.map(|(heading, text)| format!("**{heading}.** {}", escape(&text))));
        parts.extend(outcomes::table(self.study(), &self.verdict));
        parts.extend(diagnosis::doubts_about_result(self).iter().map(|line| escape(line)));
        parts.join("\n\n")
    }

    /// The same for the end of a run, where a study without rules shows its figures instead.
    pub fn outcome(&self) -> String {
        let estimates = match &rules::estimates(self)[..] {
            [heading, .., table] => Some(format!("{heading}\n\n{table}")),
            _ => None,
        };
        let is_told = outcomes::table(self.study(), &self.verdict).is_some() || !self.verdict.complete;
        let figures = estimates.or_else(|| (!is_told).then(|| self.first_table()));
        words::joined([self.summary()].into_iter().chain(figures), "\n\n")
    }

    /// With its heading.
    pub(super) fn first_table(&self) -> String {
        let first = sections::of(self.study()).next().map(|section| section.markdown(self));
        if let Some([heading, _method, table, ..]) = first.as_deref() {
            return format!("{heading}\n\n{table}");
        }
        let [heading, _description, table] = self.per_seed();
        format!("{heading}\n\n{table}")
    }

    pub fn markdown(&self) -> String {
        let kind = if self.stored.registration.stub { " (stub rehearsal)" } else { "" };
        let name = if self.study().exploratory { "Exploration" } else { "Verdict" };
        let heading = format!("# {name}{kind}: {}", escape(self.title()));
        let sections = [
            vec![heading, self.summary()],
            amendments::section(self),
            self.design(),
            rules::section(self),
            rules::estimates(self),
            rules::by_variation(self),
            sections::of(self.study()).flat_map(|section| section.markdown(self)).collect(),
            self.figures_shown(),
            diagnosis::sections(&self.stored),
            if self.verdict.complete { self.per_seed().into() } else { Vec::new() },
            health::section(self),
            rewrites::table(self),
            provenance::section(self),
            self.variations(),
            self.terms(),
        ];
        words::joined(sections.concat().into_iter().filter(|part| !part.is_empty()), "\n\n") + "\n"
    }

    fn design(&self) -> Vec<String> {
        // The settings of an import are not known.
        if matches!(self.stored.origin, Origin::Imported(_)) {
            return Vec::new();
        }
        vec!["## Design".into(), design::list(design::treatments(self.study()))]
    }

    /// They can be many and long, so they come late.
    fn variations(&self) -> Vec<String> {
        let played = design::variations(self.study());
        if played.is_empty() {
            return Vec::new();
        }
        vec!["## What each variation changes".into(), design::list(played)]
    }

    fn terms(&self) -> Vec<String> {
        let (study, metrics) = (self.study(), "The data files name the metrics as follows.");
        vec!["## Terms".into(), design::terms_list(study), metrics.into(), design::metrics_list(study)]
    }

    /// Each condition's game, or the one game if they are all described alike.
    fn games_described(&self) -> String {
        let study = self.study();
        if matches!(self.stored.origin, Origin::Imported(_)) {
            return study.game.summary().legend;
        }
        let mut conditions: IndexMap<String, Vec<String>> = IndexMap::new();
        for (name, condition) in &study.conditions {
            let game = study.game.with(&condition.settings).map(|game| game.summary().description());
            conditions.entry(game.unwrap_or_default()).or_default().push(format!("**{}**", escape(name)));
        }
        let lines = conditions.iter().map(|(game, names)| format!("- {}: {game}\n", words::listed(names)));
        match conditions.len() {
            0 => study.game.summary().description(),
            1 => conditions.into_keys().collect(),
            _ => lines.collect::<String>() + "\n",
        }
    }

    /// Of the stored results. An unfinished study has none.
    pub fn figures(&self) -> Vec<Figure> {
        if !self.verdict.complete {
            return Vec::new();
        }
        let of_sections = sections::of(self.study()).filter_map(|section| section.figure(self));
        let all = super::figure::of_results(self).chain(of_sections);
        all.map(|figure| figure.with_notices(notices(self))).collect()
    }

    fn figures_shown(&self) -> Vec<String> {
        let shown = |figure: &Figure| {
            format!("![{}]({})\n\n{}", escape(&figure.title), figure.file(), escape(&figure.caption))
        };
        let figures: Vec<String> = self.figures().iter().map(shown).collect();
        figures.first().map(|_| "## Figures".to_owned()).into_iter().chain(figures.clone()).collect()
    }

    fn per_seed(&self) -> [String; 3] {
        let study = self.study();
        let (summary, groups) = (study.game.summary(), study.groups());
        let mut table = Table::new("Seed", groups.iter().map(|group| escape(&group.to_string())));
        let mut add = |label: &str, value: &dyn Fn(&Group, &str) -> Option<f64>| {
            let cell = |group| {
                let columns = summary.headline.iter();
                words::joined(columns.map(|own| figure(value(group, &own.metric), own.decimals)), " / ")
            };
            table.row(label.into(), groups.iter().map(cell));
        };
        for seed in study.seeds.all().take(SEEDS_SHOWN as usize) {
            add(&seed.to_string(), &|group, metric| self.evidence().value(group, seed, metric).ok());
        }
        let all = |group: &Group, metric: &str| self.evidence().values(group, study.seeds, metric).ok();
        add("**Mean**", &|group, metric| Some(stats::mean(&all(group, metric)?)));
        add("SD", &|group, metric| stats::standard_deviation(&all(group, metric)?));

        let labels = words::joined(summary.headline.iter().map(|column| &column.label), " / ");
        let mut description = self.games_described();
        if let Some(fork) = study.fork {
            let (round, replicates) = (fork.round, fork.replicates);
            description +=
                &format!(" Games fork in round {round}; a cell is the mean of {replicates} replicates.");
        }
        if study.seeds.count > SEEDS_SHOWN {
            let count = study.seeds.count;
            description += &format!(" The first {SEEDS_SHOWN} seeds are shown; the mean is of all {count}.");
        }
        [format!("## {labels} by seed"), description.trim().replace("\n\n ", "\n\n"), table.to_string()]
    }
}
