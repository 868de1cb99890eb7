//! `bloomline completions`

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use crate::exit::Outcome;

const EXAMPLES: &str = "\
Examples:
  bloomline completions bash > ~/.local/share/bash-completion/completions/bloomline
  bloomline completions fish > ~/.config/fish/completions/bloomline.fish";

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: Args) -> Result<Outcome> {
    // Through a buffer, because the generator panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "bloomline", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Outcome::Success)
}
