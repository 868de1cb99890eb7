//! `bloomline info`

use std::path::PathBuf;

use anyhow::Result;

use crate::exit::Outcome;
use crate::filter::{self, Status};
use crate::report;

const EXAMPLES: &str = "\
Examples:
  bloomline info known.bloom
  bloomline info known.bloom --json | jq .false_positive_rate";

/// Verify a filter, and print its statistics
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The filter; - is standard input
    filter: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    report::print(&Status::of(&filter::load(&args.filter)?), args.json, describe)?;
    Ok(Outcome::Success)
}

fn describe(status: &Status) -> String {
    let rows = [
        ("kind", status.kind.to_owned()),
        ("key type", status.key_type.unwrap_or("not named").to_owned()),
        ("size", report::bytes(status.bytes)),
        ("keys", status.keys.map_or("too many to estimate".to_owned(), report::count)),
        ("planned keys", report::count(status.planned_keys)),
        ("false-positive rate", report::rate(status.false_positive_rate)),
        ("promised rate", report::rate(status.promised_rate)),
        ("seed", status.seed.to_string()),
    ];
    let details = status.details.iter().map(|(name, value)| {
        let fraction = value.as_f64().filter(|number| number.fract() != 0.0);
        (name.as_str(), fraction.map_or_else(|| value.to_string(), |number| format!("{number:.3}")))
    });
    report::fields(rows.into_iter().chain(details))
}
