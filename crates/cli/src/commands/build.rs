//! `bloomline build`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bloomline::{AnyFilter, Filter, KeyHasher, Kind};

use crate::exit::{Outcome, note};
use crate::filter::{self, Destination, KINDS, Recipe, Status};
use crate::keys::{KeyArgs, KeySet};
use crate::{report, values};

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
    #[arg(long, value_name = "RATE", default_value_t = values::DEFAULT_RATE, value_parser = values::rate)]
    fpr: f64,

    /// The kind of filter
    #[arg(long, default_value = "bloom", value_parser = values::one_of(&KINDS, Kind::name), ignore_case = true)]
    kind: Kind,

    /// Make room for this many keys in all, for later adds and merges [default: those read]
    #[arg(long = "keys", value_name = "N", value_parser = values::count)]
    room: Option<u64>,

    /// The seed of the hash [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Take the kind, size, seed and key type of this filter, so that the two can be merged
    #[arg(long, value_name = "FILTER", conflicts_with_all = ["fpr", "kind", "room", "seed"])]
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
    // Only a borrowed size can be too small.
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
    let KeySet { digests, key_type } = args.keys.collect(&KeyHasher::new(seed), None)?;
    let recipe = Recipe { kind: args.kind, rate: args.fpr, room: args.room, seed, key_type };
    let (filter, count) = (recipe.build(&digests)?, digests.len() as u64);
    match args.room {
        Some(room) if room < count => {
            note("there are more keys than --keys says, so the filter is sized for all of them");
        }
        Some(room) if room > filter.planned_keys() => {
            note(format_args!(
                "--keys has no effect: a filter of kind {} cannot add keys",
                args.kind
            ));
        }
        _ => {}
    }
    Ok((filter, count))
}

fn build_like(path: &Path, keys: &KeyArgs) -> Result<(AnyFilter, u64)> {
    let model = filter::load_beside(path, &keys.files)?;
    let key_type =
        keys.key_type_for(model.key_type()).with_context(|| path.display().to_string())?;
    let (kind, rate, seed) = (model.kind(), model.promised_rate(), model.seed());
    let empty = filter::empty_like(&model)?;
    drop(model);

    let digests = keys.collect(&KeyHasher::new(seed), Some(key_type))?.digests;
    let filter = match empty {
        Some(mut filter) => filter::add(&mut filter, &digests).map(|()| filter)?,
        None => Recipe { kind, rate, room: None, seed, key_type }.build(&digests)?,
    };
    Ok((filter, digests.len() as u64))
}
