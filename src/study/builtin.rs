//! The studies that ship inside the binary.

use super::{Study, file};

pub const DEFAULT: &str = "channel";

pub const STUDIES: [(&str, &str); 5] = [
    ("channel", include_str!("../../suite/studies/channel.yaml")),
    ("quick", include_str!("../../suite/studies/quick.yaml")),
    ("collusion", include_str!("../../suite/studies/collusion.yaml")),
    ("dose", include_str!("../../suite/studies/dose.yaml")),
    ("q-learning", include_str!("../../suite/studies/q-learning.yaml")),
];

pub fn text(name: &str) -> Option<&'static str> {
    STUDIES.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

pub fn study(name: &str) -> Option<Study> {
    text(name).map(|text| {
        file::parse(text, name).unwrap_or_else(|error| panic!("a built-in study is wrong: {error}"))
    })
}

pub fn channel() -> Study {
    study(DEFAULT).expect("the default study is built in")
}

/// A built-in study as a file to edit, with the prompts that it leaves to their default written out.
pub fn editable(name: &str) -> Option<String> {
    let mut section = String::from(
        "    # Jinja templates. They can use cost, menu, round, history (each with round, price and profit),\n    \
         # rival_prices (each with round and price) and rival_chain (none if it is withheld).\n    prompts:\n",
    );
    let settings = serde_json::json!(study(name)?.game);
    let prompts = settings.as_object()?.values().filter_map(|settings| settings["prompts"].as_object());
    for (role, template) in prompts.flatten() {
        section += &format!("      {role}: |\n");
        section.extend(
            template.as_str()?.lines().map(|line| format!("        {line}").trim_end().to_owned() + "\n"),
        );
    }
    let body = text(name)?.replace("\r\n", "\n").replace("    # prompts: the built-in ones\n", &section);
    Some(format!(
        "# yaml-language-server: $schema=study.schema.json\n\
         # For help in your editor, save the schema beside this file: col init --schema > study.schema.json\n\n{body}"
    ))
}
