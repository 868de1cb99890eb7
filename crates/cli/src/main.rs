//! The `bloomline` command.
//!
//! Each file in [`commands`] is one subcommand. They read through [`input`], write through
//! [`output`], and end through [`exit`].

mod commands;
mod exit;
mod filter;
mod input;
mod keys;
mod output;
mod progress;
mod quote;
mod report;
mod values;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    exit::code_for(commands::Cli::parse().run())
}
