//! `bloomline merge`

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::exit::{Outcome, note};
use crate::filter::{self, Destination, Status};
use crate::input::name_of;

const EXAMPLES: &str = "\
Examples:
  bloomline build monday.txt --keys 10M -o monday.bloom
  bloomline build tuesday.txt --like monday.bloom -o tuesday.bloom
  bloomline merge monday.bloom tuesday.bloom -o week.bloom";

/// Make one filter of the keys in several that were built alike
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The filters
    #[arg(value_name = "FILTER", required = true)]
    filters: Vec<PathBuf>,

    /// Where to store the result; - is standard output
    #[arg(short, long, value_name = "FILTER")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<Outcome> {
    let destination = Destination::open(&args.output, &args.filters)?;
    let (first, others) = args.filters.split_first().context("there is no filter to merge")?;
    let mut merged = filter::load(first)?;
    filter::require_merging(&merged).with_context(|| name_of(first))?;
    for path in others {
        filter::merge(&mut merged, &filter::load(path)?)
            .with_context(|| format!("cannot merge {} with {}", name_of(first), name_of(path)))?;
    }
    let status = Status::of(&merged);
    status.require_promise_kept()?;
    destination.save(&merged)?;
    note(format_args!("merged: {status}"));
    Ok(Outcome::Success)
}
