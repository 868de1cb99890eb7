//! Timing whole commands.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

pub const TOOL: &str = env!("CARGO_BIN_EXE_bloomline");

pub struct Run {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_megabytes: f64,
}

pub fn is_installed(program: &str) -> bool {
    let found = Command::new(program).arg("--version").stdin(Stdio::null()).output().is_ok();
    if !found {
        eprintln!("{program} is not installed");
    }
    found
}

/// One run, from a file on standard input to `/dev/null`.
pub fn time(command: &[String], input: &Path, folder: &Path) -> Result<Run> {
    // So that every command finds the input in the page cache.
    io::copy(&mut File::open(input)?, &mut io::sink())?;
    let mut timed = Command::new("time");
    timed.args(["-f", "%U %S %M"]).args(command).current_dir(folder);
    // Bytes, not characters, which is awk at its fastest.
    timed.env("LC_ALL", "C").stdin(File::open(input)?).stdout(Stdio::null());
    let started = Instant::now();
    let output = timed.output().context("cannot run GNU time")?;
    let seconds = started.elapsed().as_secs_f64();
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {messages}");
    let figures = messages.lines().last().unwrap_or_default().split(' ').map(str::parse);
    let figures: Vec<f64> = figures.collect::<Result<_, _>>()?;
    let [user, system, kibibytes] = figures[..] else {
        anyhow::bail!("GNU time printed {messages}")
    };
    Ok(Run { seconds, cpu_seconds: user + system, peak_megabytes: kibibytes * 1024.0 / 1e6 })
}
