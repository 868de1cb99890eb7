//! Times bloomline and its peers in turns, in one process. `docs/performance.md` gives the method.

mod keys;
mod peers;
mod plot;
mod race;
mod report;
mod suites;

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};

use report::Report;
use suites::SUITES;

/// Times bloomline and its peers, and writes the results as JSON and SVG plots.
#[derive(Parser)]
struct Arguments {
    /// The suites to run [default: all]
    #[arg(value_parser = suite_names())]
    suites: Vec<String>,
    #[command(flatten)]
    options: report::Options,
    /// The folder for results.json and the plots
    #[arg(long, default_value = "target/compare")]
    out: PathBuf,
}

fn suite_names() -> PossibleValuesParser {
    PossibleValuesParser::new(
        SUITES.iter().map(|&(name, about, _)| PossibleValue::new(name).help(about)),
    )
}

fn main() -> anyhow::Result<()> {
    let Arguments { suites, options, out } = Arguments::parse();
    anyhow::ensure!(!cfg!(debug_assertions), "this build is not optimised: add --release");
    fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
    if cfg!(not(boost)) {
        eprintln!(
            "Skipping Boost.Bloom: its headers (Boost 1.90 or later) were not found at build time. \
             Set BOOST_INCLUDE_DIR to the folder that holds boost/bloom.hpp."
        );
    }

    let is_chosen = |name: &str| suites.is_empty() || suites.iter().any(|chosen| chosen == name);
    let chosen: Vec<_> = SUITES.iter().filter(|(name, ..)| is_chosen(name)).collect();
    let mut report = Report::new(options, chosen.len())?;
    for &(name, _, run) in chosen {
        report.suite(name, run)?;
        // After each suite, so that an interrupted run keeps what it has.
        fs::write(out.join("results.json"), serde_json::to_vec_pretty(&report)?)?;
        plot::draw_all(&report, &out)?;
    }
    report.finish();
    println!("\nresults and plots: {}", out.display());
    Ok(())
}
