//! `bloomline plan`

use anyhow::Result;
use bloomline::{Choice, Needs, Planner};
use clap::ArgGroup;
use serde::Serialize;

use crate::exit::Outcome;
use crate::{report, values};

const EXAMPLES: &str = "\
Examples:
  bloomline plan --keys 50M --fpr 1%             the memory, for every kind
  bloomline plan --keys 50M --remove             for the kinds that remove keys
  bloomline plan --keys 50M --bytes 64MiB        the rate
  bloomline plan --bytes 64MiB --fpr 1e-6        the keys";

/// Work out one of keys, rate and memory from the other two, and compare the kinds
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = ArgGroup::new("size").args(["keys", "bytes"]).required(true).multiple(true))]
#[command(group = ArgGroup::new("memory").args(["bytes", "bits_per_key"]))]
pub struct Args {
    /// The number of distinct keys
    #[arg(long, value_name = "N", value_parser = values::count)]
    keys: Option<u64>,

    /// The false-positive rate [default: 0.1%, unless keys and memory are given]
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    fpr: Option<f64>,

    /// The memory
    #[arg(long, visible_alias = "memory", value_name = "SIZE", value_parser = values::bytes)]
    bytes: Option<u64>,

    /// The memory for each key
    #[arg(long, value_name = "BITS")]
    bits_per_key: Option<f64>,

    /// List only the kinds that can add keys
    #[arg(long, conflicts_with = "memory")]
    add: bool,

    /// List only the kinds that can remove keys
    #[arg(long, conflicts_with = "memory")]
    remove: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// The plan for a Bloom filter, and then the alternatives.
#[derive(Serialize)]
struct Report {
    keys: u64,
    false_positive_rate: f64,
    bytes: u64,
    bits_per_key: f64,
    k: u32,
    lines_per_key: u32,
    classic_bits_per_key: f64,
    /// Empty if the memory was given.
    kinds: Vec<Alternative>,
}

#[derive(Serialize)]
struct Alternative {
    kind: &'static str,
    bytes: u64,
    bits_per_key: f64,
    false_positive_rate: f64,
}

pub fn run(args: Args) -> Result<Outcome> {
    let has_memory = args.bytes.is_some() || args.bits_per_key.is_some();
    let rate = args.fpr.or((args.keys.is_none() || !has_memory).then_some(values::DEFAULT_RATE));
    let planner = Planner::new();
    let planner = args.keys.map_or(planner, |keys| planner.keys(keys));
    let planner = rate.map_or(planner, |rate| planner.false_positive_rate(rate));
    let planner = args.bytes.map_or(planner, |bytes| planner.bytes(bytes));
    let planner = args.bits_per_key.map_or(planner, |bits| planner.bits_per_key(bits));
    let plan = planner.plan()?;

    let needs = match (args.add, args.remove) {
        (_, true) => Needs::new().removal(),
        (true, false) => Needs::new(),
        (false, false) => Needs::new().static_keys(),
    };
    let choices = if has_memory { Vec::new() } else { planner.choices(needs)? };
    let alternative = |Choice { kind, bytes, bits_per_key, false_positive_rate, .. }| Alternative {
        kind: kind.name(),
        bytes,
        bits_per_key,
        false_positive_rate,
    };
    let report = Report {
        keys: plan.keys,
        false_positive_rate: plan.false_positive_rate,
        bytes: plan.bytes,
        bits_per_key: plan.bits_per_key,
        k: plan.k,
        lines_per_key: plan.lines_per_key,
        classic_bits_per_key: plan.classic.bits_per_key,
        kinds: choices.into_iter().map(alternative).collect(),
    };
    report::print(&report, args.json, describe)?;
    Ok(Outcome::Success)
}

fn describe(plan: &Report) -> String {
    let bloom = report::fields([
        ("kind", "bloom".to_owned()),
        ("keys", report::count(plan.keys)),
        ("false-positive rate", report::rate(plan.false_positive_rate)),
        ("size", report::bytes(plan.bytes)),
        (
            "bits per key",
            format!("{:.1} (unblocked: {:.1})", plan.bits_per_key, plan.classic_bits_per_key),
        ),
        ("k", plan.k.to_string()),
        ("cache lines per key", plan.lines_per_key.to_string()),
    ]);
    if plan.kinds.is_empty() {
        return bloom;
    }
    let heading = ["kind", "size", "bits per key", "false-positive rate"].map(String::from);
    let rows = plan.kinds.iter().map(|row| {
        let bits_per_key = format!("{:.1}", row.bits_per_key);
        [
            row.kind.to_owned(),
            report::bytes(row.bytes),
            bits_per_key,
            report::rate(row.false_positive_rate),
        ]
    });
    format!("{bloom}\n\n{}", report::table([heading].into_iter().chain(rows)))
}
