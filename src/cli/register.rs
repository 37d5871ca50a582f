//! `col register`

use super::console::Console;
use super::plan::Plan;
use crate::backend::local::Pin;
use crate::error::Result;
use crate::suite::Registration;
use crate::verdict;
use indexmap::IndexMap;
use serde_json::json;

pub fn command(plan: &Plan, console: &Console) -> Result<()> {
    let _lock = plan.lock()?;
    let (registration, news) = match &plan.registered {
        Some(registration) => (registration.clone(), "already registered, unchanged"),
        None => {
            plan.suite.require_no_data()?;
            let models = plan.design.models().into_iter().filter(|_| !plan.stub);
            let pins =
                models.map(|name| plan.sources.pin(&name).map(|pin| (name, pin))).collect::<Result<_>>()?;
            (register(plan, pins, console)?, "registered")
        }
    };
    let text = format!(
        "{news}: {}\n\
         study         {}, {} games\n\
         time          {}\n\
         registration  {}\n\
         code          {}",
        plan.suite.path("prereg.json").display(),
        registration.name,
        registration.study.all_cells().len(),
        registration.registered_utc,
        registration.registration_sha256,
        registration.code_sha256,
    );
    console.labelled_result(plan.stub, json!(registration), &text);
    Ok(())
}

pub fn register(plan: &Plan, models: IndexMap<String, Pin>, console: &Console) -> Result<Registration> {
    let cautions = plan.design.cautions();
    for warning in verdict::unreachable_alphas(&plan.design.study).iter().chain(&cautions) {
        console.note(&format!("warning: {warning}"));
    }
    let diagnosis = plan
        .design
        .study
        .diagnosis
        .map(|settings| super::diagnose::simulate(&plan.design, settings.replications, console));
    plan.suite.register(Registration { models, cautions, diagnosis: diagnosis.transpose()?, ..plan.draft() })
}
