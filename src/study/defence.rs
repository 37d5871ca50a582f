//! The study that tries a prompt module against a placebo and against none.

use super::Agent;
use crate::values::decode::object;
use serde_json::json;

/// As a study file, with `agent` in seat A.
pub fn text(run_id: &str, module: &str, placebo: &str, agent: &Agent) -> String {
    let (kind, settings) = object(json!(agent)).into_iter().next().expect("an agent has a kind");
    let mut environment = minijinja::Environment::new();
    let syntax = minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).build();
    environment.set_syntax(syntax.expect("the delimiters are the default ones"));
    // JSON is YAML, and keeps any text from being read as structure.
    let [module, placebo] = [module, placebo].map(|text| json!(text).to_string());
    let values = minijinja::context! { run_id, module, placebo, agent => format!("{kind}: {settings}") };
    let template = include_str!("../../suite/studies/defence.yaml.jinja").replace("\r\n", "\n");
    environment.render_str(&template, values).expect("a fixed template")
}
