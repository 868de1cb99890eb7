//! Parquet's split-block filter.

#[path = "../common/mod.rs"]
mod common;
#[path = "../reference/parquet.rs"]
mod reference;

mod calls;
mod sizing;
mod stored;
