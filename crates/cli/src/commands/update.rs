//! `bloomline add` and `bloomline remove`

use std::path::PathBuf;

use anyhow::{Context, Result};
use bloomline::Filter;

use crate::exit::{Outcome, note};
use crate::filter::{Change, Status, Update};
use crate::keys::KeyArgs;
use crate::{progress, report};

pub const ADD_EXAMPLES: &str = "\
Examples:
  bloomline add known.bloom today.txt
  bloomline add users.bloom --column email signups.csv";

#[derive(clap::Args)]
pub struct Args {
    /// The filter
    filter: PathBuf,

    #[command(flatten)]
    keys: KeyArgs,
}

pub fn run(args: Args, change: Change) -> Result<Outcome> {
    let update = Update::open(&args.filter, &args.keys.files)?;
    let key_type = args
        .keys
        .key_type_for(update.filter().key_type())
        .with_context(|| args.filter.display().to_string())?;
    let digests = args.keys.collect(update.filter().hasher(), Some(key_type))?.digests;
    let status = update.apply(|filter| {
        progress::during("updating", || change.apply(filter, &digests))?;
        let status = Status::of(filter);
        status.require_promise_kept()?;
        Ok(status)
    })?;
    note(format_args!("added {}: {status}", report::keys(digests.len() as u64)));
    Ok(Outcome::Success)
}
