//! The command line. Each subcommand is a module with an `Args`, whose doc comment is its help, and
//! a `run`.

mod bench;
mod build;
mod check;
mod completions;
mod dedup;
mod info;
mod merge;
mod packets;
mod parquet;
mod plan;
mod update;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::exit::Outcome;

const EXAMPLES: &str = "\
Examples:
  bloomline build known.txt -o known.bloom
  bloomline check known.bloom -v today.txt
  bloomline dedup urls.txt

Results go to standard output, and messages to standard error. The exit code is 0 for success or
a match, 1 for no match and 2 for an error.";

/// Build and probe Bloom filters and their relatives
#[derive(Parser)]
#[command(name = "bloomline", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Build(build::Args),
    Check(check::Args),
    Add(update::AddArgs),
    Remove(update::RemoveArgs),
    Merge(merge::Args),
    Dedup(dedup::Args),
    Info(info::Args),
    Plan(plan::Args),
    Bench(bench::Args),
    Parquet(parquet::Args),
    Packets(packets::Args),
    Completions(completions::Args),
}

impl Cli {
    pub fn run(self) -> Result<Outcome> {
        match self.command {
            Command::Build(args) => build::run(args),
            Command::Check(args) => check::run(args),
            Command::Add(args) => update::add(args),
            Command::Remove(args) => update::remove(args),
            Command::Merge(args) => merge::run(args),
            Command::Dedup(args) => dedup::run(args),
            Command::Info(args) => info::run(args),
            Command::Plan(args) => plan::run(args),
            Command::Bench(args) => bench::run(args),
            Command::Parquet(args) => parquet::run(args),
            Command::Packets(args) => packets::run(args),
            Command::Completions(args) => completions::run(args),
        }
    }
}
