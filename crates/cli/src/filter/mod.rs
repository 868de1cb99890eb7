//! Filters of whatever kind: making, changing, describing and storing them.

mod change;
mod file;
mod recipe;
mod status;

pub use change::{add, merge, remove, require_adding, require_merging, require_removing};
pub use file::{Destination, Update, load, load_beside};
pub use recipe::{KINDS, Recipe, empty_like};
pub use status::Status;

/// What to do about a filter that has run out of room.
const REMEDY: &str = "build the filter again with a larger --keys, or with --kind scalable";
