//! `bloomline build`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bloomline::{Filter, KeyHasher};

use super::values;
use crate::exit::{Outcome, note};
use crate::filter::{self, AnyFilter, Change, Destination, Recipe, Status};
use crate::keys::KeyArgs;
use crate::{progress, report};

const EXAMPLES: &str = "\
Examples:
  bloomline build known.txt -o known.bloom
  zcat hashes.gz | bloomline build --fpr 1e-6 --kind fuse -o hashes.fuse
  bloomline build users.csv --column email --keys 10M -o users.bloom
  bloomline build tuesday.txt --like monday.bloom -o tuesday.bloom";

/// Make a filter of the distinct keys in some files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to store the filter; - is standard output
    #[arg(short, long, value_name = "FILTER")]
    output: PathBuf,

    /// The false-positive rate
    #[arg(long, value_name = "RATE", default_value = "0.1%", value_parser = values::rate)]
    fpr: f64,

    /// Make room for this many keys in all, for later adds and merges [default: those read]
    #[arg(long = "keys", value_name = "N", value_parser = values::count)]
    room: Option<u64>,

    /// The seed of the hash [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Take the kind, size, seed and key type of this filter, so that the two can be merged
    #[arg(long, value_name = "FILTER", conflicts_with_all = ["fpr", "room", "seed"])]
    like: Option<PathBuf>,

    #[command(flatten)]
    keys: KeyArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    let destination = Destination::open(&args.output, args.keys.files.iter().chain(&args.like))?;
    let (filter, keys) = match &args.like {
        Some(model) => build_like(model, &args.keys)?,
        None => build_new(&args)?,
    };
    let status = Status::of(&filter);
    if args.like.is_some() {
        status.require_promise_kept()?;
    }
    destination.save(&filter)?;
    note(format_args!("stored {}: {status}", report::keys(keys)));
    Ok(Outcome::Success)
}

/// The filter, and the number of its keys.
fn build_new(args: &Args) -> Result<(AnyFilter, u64)> {
    let seed = args.seed.unwrap_or_else(rand::random);
    let keys = args.keys.collect(&KeyHasher::new(seed), None)?;
    let count = keys.digests.len() as u64;
    if args.room.is_some_and(|room| room < count) {
        note(format_args!(
            "there are more keys than --keys says, so the filter is sized for all {}",
            report::count(count)
        ));
    }
    let recipe =
        Recipe { rate: args.fpr, room: args.room.unwrap_or(0), seed, key_type: keys.key_type };
    Ok((progress::during("building", || recipe.build(&keys.digests))?, count))
}

fn build_like(path: &Path, keys: &KeyArgs) -> Result<(AnyFilter, u64)> {
    let mut filter = filter::empty_like(&filter::load_beside(path, &keys.files)?)?;
    let key_type =
        keys.key_type_for(filter.key_type()).with_context(|| path.display().to_string())?;
    let digests = keys.collect(filter.hasher(), Some(key_type))?.digests;
    progress::during("building", || Change::Add.apply(&mut filter, &digests))?;
    Ok((filter, digests.len() as u64))
}
