//! The command line. Each subcommand is a module with an `Args`, whose doc comment is its help, and
//! a `run`.

mod completions;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::exit::Outcome;

/// Build and probe Bloom filters and their relatives
#[derive(Parser)]
#[command(name = "bloomline", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Completions(completions::Args),
}

impl Cli {
    pub fn run(self) -> Result<Outcome> {
        match self.command {
            Command::Completions(args) => completions::run(args),
        }
    }
}
