//! Filters of whatever kind: making, changing, describing and storing them.

mod file;
mod kinds;
mod status;

pub use file::{Destination, Update, load, load_beside};
pub use kinds::{Change, Recipe, empty_like, merge};
pub use status::Status;
pub type AnyFilter = bloomline::BloomFilter;
