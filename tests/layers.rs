//! The folders of `src/` are layers. Outside its tests, each uses only those before it.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 10] =
    ["values", "engine", "games", "study", "agents", "suite", "play", "audit", "report", "cli"];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each Rust file under a path, without its tests.
fn code_under(path: &Path) -> Vec<(PathBuf, String)> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        Vec::new()
    } else if path.is_dir() {
        fs::read_dir(path).unwrap().flat_map(|entry| code_under(&entry.unwrap().path())).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let text = fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        vec![(path.to_owned(), text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())]
    } else {
        Vec::new()
    }
}

#[test]
fn every_file_is_in_a_layer() {
    for entry in fs::read_dir(source()).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let is_known = LAYERS.contains(&name.as_str()) || ["main.rs", "testing.rs"].contains(&name.as_str());
        assert!(is_known || name.starts_with('.'), "src/{name} belongs to no layer");
    }
}

#[test]
fn a_layer_uses_only_those_before_it() {
    for (index, layer) in LAYERS.iter().enumerate() {
        let files = code_under(&source().join(layer));
        assert!(!files.is_empty(), "{layer} is empty");
        for (path, code) in files {
            let file = path.display();
            for used in code.split("crate::").skip(1) {
                let used = used.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(
                    LAYERS[..=index].contains(&used),
                    "{file} uses crate::{used}; name one earlier layer"
                );
            }
            let is_root = path == source().join(layer).join("mod.rs");
            let escapes = code.contains(if is_root { "super::" } else { "super::super::" });
            assert!(!escapes, "{file} reaches out through super; use crate::");
            assert!(*layer == "cli" || !code.contains("clap"), "{file} uses clap");
        }
    }
}
