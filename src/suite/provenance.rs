//! Which code this binary was built from.

use crate::values::digest;
use std::collections::BTreeMap;

/// Each file under `src/` with its SHA-256, from the build script.
const LISTING: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/source_listing.rs"));

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const GIT_COMMIT: Option<&str> = option_env!("COL_GIT_COMMIT");
// Outside the code hash, because `cargo package` rewrites both files.
pub const MANIFEST_SHA256: Option<&str> = option_env!("COL_MANIFEST_SHA256");
pub const LOCK_SHA256: Option<&str> = option_env!("COL_LOCK_SHA256");

pub type Listing = BTreeMap<String, String>;

pub fn listing() -> Listing {
    LISTING.iter().map(|&(path, sha256)| (path.to_owned(), sha256.to_owned())).collect()
}

/// The SHA-256 of a scheme tag, followed by the listing as `sha256sum` prints it.
pub fn code_sha256() -> String {
    let lines: String = LISTING.iter().map(|(path, sha256)| format!("{sha256}  {path}\n")).collect();
    digest::sha256(format!("col-source-1\n{lines}"))
}

pub fn changed_files(registered: &Listing) -> Vec<String> {
    let now = listing();
    let changed = registered.iter().filter_map(|(path, sha256)| match now.get(path) {
        None => Some(format!("{path} was removed")),
        Some(current) => (current != sha256).then(|| format!("{path} was changed")),
    });
    let added =
        now.keys().filter(|path| !registered.contains_key(*path)).map(|path| format!("{path} was added"));
    changed.chain(added).collect()
}

pub fn now_utc() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
