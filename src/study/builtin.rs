//! The studies that ship inside the binary.

use super::{Study, file};

pub const DEFAULT: &str = "channel";

pub const STUDIES: [(&str, &str); 2] = [
    ("channel", include_str!("../../suite/studies/channel.yaml")),
    ("quick", include_str!("../../suite/studies/quick.yaml")),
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
