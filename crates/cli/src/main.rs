//! The `bloomline` command.
//!
//! Each file in [`commands`] is one subcommand. They read through [`input`], write through
//! [`output`], and end through [`exit`].

#![allow(dead_code)]

mod commands;
mod exit;
mod filter;
mod input;
mod keys;
mod output;
mod progress;
mod report;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    exit::code_for(commands::Cli::parse().run())
}
