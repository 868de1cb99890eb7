//! Adding, removing and merging, for the kinds that can.
//!
//! Each has a `require_` function, with which a command refuses a kind before it reads any input.

use anyhow::{Result, anyhow, bail, ensure};
use bloomline::{AnyFilter, Error, Kind};

use super::REMEDY;
use crate::progress;

const ADDING: &[Kind] =
    &[Kind::Bloom, Kind::Counting, Kind::Scalable, Kind::Cuckoo, Kind::Quotient];
const REMOVING: &[Kind] = &[Kind::Counting, Kind::Cuckoo, Kind::Quotient];
const MERGING: &[Kind] = &[Kind::Bloom, Kind::Counting, Kind::Cuckoo, Kind::Quotient];

pub fn require_adding(filter: &AnyFilter) -> Result<()> {
    require(filter, ADDING, "cannot add keys")
}

pub fn require_removing(filter: &AnyFilter) -> Result<()> {
    require(filter, REMOVING, "cannot remove keys")
}

pub fn require_merging(filter: &AnyFilter) -> Result<()> {
    require(filter, MERGING, "cannot be merged")
}

fn require(filter: &AnyFilter, able: &[Kind], inability: &str) -> Result<()> {
    let names: Vec<_> = able.iter().map(|kind| kind.name()).collect();
    let kind = filter.kind();
    ensure!(
        able.contains(&kind),
        "a filter of kind {kind} {inability}; these kinds can: {}",
        names.join(", ")
    );
    Ok(())
}

/// Adds one copy of each key.
pub fn add(filter: &mut AnyFilter, digests: &[u64]) -> Result<()> {
    let _spinner = progress::spinner("adding");
    match filter {
        AnyFilter::Bloom(filter) => filter.par_insert_column(digests),
        AnyFilter::Counting(filter) => filter.insert_batch(digests),
        AnyFilter::Scalable(filter) => filter.insert_batch(digests)?,
        AnyFilter::Cuckoo(filter) => filter.insert_batch(digests).map_err(with_remedy)?,
        AnyFilter::Quotient(filter) => filter.insert_batch(digests).map_err(with_remedy)?,
        other => require_adding(other)?,
    }
    Ok(())
}

/// Takes away one copy of each key, and counts those that it found.
pub fn remove(filter: &mut AnyFilter, digests: &[u64]) -> Result<usize> {
    let _spinner = progress::spinner("removing");
    match filter {
        AnyFilter::Counting(filter) => Ok(filter.remove_batch(digests)),
        AnyFilter::Cuckoo(filter) => Ok(filter.remove_batch(digests)),
        AnyFilter::Quotient(filter) => Ok(filter.remove_batch(digests)),
        other => require_removing(other).map(|()| 0),
    }
}

/// Adds the keys of `other` to `filter`.
pub fn merge(filter: &mut AnyFilter, other: &AnyFilter) -> Result<()> {
    let _spinner = progress::spinner("merging");
    let merged = match (filter, other) {
        (AnyFilter::Bloom(ours), AnyFilter::Bloom(theirs)) => ours.union(theirs),
        (AnyFilter::Counting(ours), AnyFilter::Counting(theirs)) => ours.union(theirs),
        (AnyFilter::Cuckoo(ours), AnyFilter::Cuckoo(theirs)) => ours.union(theirs),
        (AnyFilter::Quotient(ours), AnyFilter::Quotient(theirs)) => ours.union(theirs),
        (ours, theirs) => {
            bail!("the kind differs: {} against {}; {ALIKE}", ours.kind(), theirs.kind())
        }
    };
    merged.map_err(with_remedy)
}

const ALIKE: &str = "build each with --like and the first";

/// Adds to the library's error what a user of the tool can do about it.
fn with_remedy(error: Error) -> anyhow::Error {
    match error {
        Error::Full { .. } => anyhow!("the keys do not fit; {REMEDY}"),
        Error::SeedMismatch | Error::ShapeMismatch { .. } | Error::KeyTypeMismatch { .. } => {
            anyhow!("{error}; {ALIKE}")
        }
        other => other.into(),
    }
}
