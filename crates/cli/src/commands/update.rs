//! `bloomline add` and `bloomline remove`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bloomline::{AnyFilter, Filter};

use crate::exit::{Outcome, note};
use crate::filter::{self, Status, Update};
use crate::keys::KeyArgs;
use crate::report;

const ADD_EXAMPLES: &str = "\
Examples:
  bloomline add known.bloom today.txt
  bloomline add users.bloom --column email signups.csv";

const REMOVE_EXAMPLES: &str = "\
Examples:
  bloomline build sessions.txt --kind cuckoo -o sessions.cuckoo
  bloomline remove sessions.cuckoo expired.txt";

/// The expected number of other keys lost, at which a removal needs `--force`.
const TOLERATED_LOSS: f64 = 0.1;

/// Add the distinct keys in some files to a filter
///
/// A filter that can remove keys stores one more copy of each.
#[derive(clap::Args)]
#[command(after_help = ADD_EXAMPLES)]
pub struct AddArgs {
    /// The filter
    filter: PathBuf,

    #[command(flatten)]
    keys: KeyArgs,
}

/// Take one copy of each distinct key in some files out of a filter
///
/// Remove only keys that were added. Any other may be a false positive, and removing that takes out
/// a key that was.
#[derive(clap::Args)]
#[command(after_help = REMOVE_EXAMPLES)]
pub struct RemoveArgs {
    /// The filter, of kind counting, cuckoo or quotient
    filter: PathBuf,

    #[command(flatten)]
    keys: KeyArgs,

    /// Go on even if so many of the keys are absent that others may be lost
    #[arg(long)]
    force: bool,
}

pub fn add(args: AddArgs) -> Result<Outcome> {
    let (update, digests) = prepare(&args.filter, &args.keys, filter::require_adding)?;
    let status = update.apply(|filter| {
        filter::add(filter, &digests)?;
        let status = Status::of(filter);
        status.require_promise_kept()?;
        Ok(status)
    })?;
    note(format_args!("added {}: {status}", report::keys(digests.len() as u64)));
    Ok(Outcome::Success)
}

pub fn remove(args: RemoveArgs) -> Result<Outcome> {
    let (update, digests) = prepare(&args.filter, &args.keys, filter::require_removing)?;
    let (found, absent, status) = update.apply(|filter| {
        let rate = Status::of(filter).false_positive_rate;
        let found = filter::remove(filter, &digests)?;
        let absent = (digests.len() - found) as u64;
        // For each absent key that was recognised, about `rate` others passed for members.
        let expected_loss = (absent as f64 * rate).min(found as f64);
        ensure!(
            args.force || expected_loss < TOLERATED_LOSS,
            "the input has {} not in the filter, so about {expected_loss:.1} more would pass for \
             members and take out keys that are; list only keys that were added, or use --force",
            report::keys(absent)
        );
        Ok((found as u64, absent, Status::of(filter)))
    })?;
    if absent > 0 {
        note(format_args!("skipped {} not in the filter", report::keys(absent)));
    }
    note(format_args!("removed {}: {status}", report::keys(found)));
    Ok(Outcome::Success)
}

/// Opens the filter and, if it is `able` to make the change, reads the keys.
fn prepare<'a>(
    path: &'a Path,
    keys: &KeyArgs,
    able: fn(&AnyFilter) -> Result<()>,
) -> Result<(Update<'a>, Vec<u64>)> {
    let update = Update::open(path, &keys.files)?;
    let filter = update.filter();
    let key_type = able(filter).and_then(|()| keys.key_type_for(filter.key_type()));
    let key_type = key_type.with_context(|| path.display().to_string())?;
    let digests = keys.collect(filter.hasher(), Some(key_type))?.digests;
    Ok((update, digests))
}
