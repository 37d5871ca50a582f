//! `col diagnose`

use super::console::Console;
use super::target::StudyArgs;
use crate::play::diagnose::Simulation;
use crate::report;
use crate::study::Design;
use crate::study::verdict::diagnosis::Diagnosis;
use crate::values::error::Result;
use serde_json::json;

pub fn command(args: &StudyArgs, stub: bool, replications: Option<u32>, console: &Console) -> Result<()> {
    let design = args.hypothetical(stub, console)?;
    let in_study = design.study.diagnosis.and_then(|settings| settings.replications);
    let diagnosis = simulate(&design, replications.or(in_study), console)?;
    console.labelled_result(stub, json!(diagnosis), &report::diagnosis(&diagnosis).join("\n\n"));
    Ok(())
}

/// The diagnosis that a study asks to have in its registration.
pub fn to_register(design: &Design, console: &Console) -> Result<Option<Diagnosis>> {
    design.study.diagnosis.map(|settings| simulate(design, settings.replications, console)).transpose()
}

fn simulate(design: &Design, replications: Option<u32>, console: &Console) -> Result<Diagnosis> {
    let simulation = Simulation::new(design, replications)?;
    simulation
        .run(|agent| console.note(&format!("simulating {} studies with {agent}", simulation.replications)))
}
