//! Times the tool beside DCSO's `bloom` and awk, as whole commands, in turns.
//!
//! `cargo bench -p bloomline-cli --bench peers -- --help` lists the options. It needs GNU `time`, and
//! leaves out a peer that is not installed.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bloomline::KeyHasher;
use clap::{Parser, ValueEnum};

const TOOL: &str = env!("CARGO_BIN_EXE_bloomline");

#[derive(Parser)]
struct Options {
    /// The jobs to time
    #[arg(default_values = ["build", "check", "dedup", "dedup-few"])]
    jobs: Vec<Job>,
    /// The lines in each input
    #[arg(long, default_value_t = 50_000_000)]
    lines: u64,
    /// The runs of each command, of which the fastest counts
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Time only these peers
    #[arg(long, value_delimiter = ',', default_value = "bloom,mawk,gawk")]
    peers: Vec<String>,
    /// Keep the inputs and filters here, for the next run
    #[arg(long)]
    folder: Option<PathBuf>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Job {
    /// A filter of distinct lines, at 0.1%
    Build,
    /// Lines of which half are in that filter, which must have been built
    Check,
    /// Lines drawn at random from as many values, so that 63% are distinct
    Dedup,
    /// Lines drawn at random from 100,000 values
    DedupFew,
}

impl Job {
    /// The value in line number `line` of the job's input.
    fn value(self, line: u64, lines: u64, random: &KeyHasher) -> u64 {
        let drawn = random.bytes(&line.to_le_bytes());
        match self {
            Self::Build => line,
            Self::Check => drawn % (2 * lines),
            Self::Dedup => drawn % lines,
            Self::DedupFew => drawn % 100_000,
        }
    }

    /// The tool's command, then its peers'. DCSO's must be told the number of keys.
    fn commands(self, lines: u64) -> Vec<Vec<String>> {
        let (ours, theirs) = (format!("{lines}.bloom"), format!("{lines}.dcso"));
        let lines = lines.to_string();
        let commands: &[&[&str]] = match self {
            Self::Build => &[
                &[TOOL, "build", "-o", &ours],
                &["bloom", "create", "-p", "0.001", "-n", &lines, &theirs],
            ],
            Self::Check => &[&[TOOL, "check", &ours], &["bloom", "check", &theirs]],
            Self::Dedup | Self::DedupFew => &[
                &[TOOL, "dedup"],
                &[TOOL, "dedup", "--fpr", "0.001"],
                &["mawk", "!s[$0]++"],
                &["gawk", "!s[$0]++"],
            ],
        };
        commands.iter().map(|words| words.iter().map(|&word| word.to_owned()).collect()).collect()
    }
}

struct Run {
    seconds: f64,
    cpu_seconds: f64,
    peak_megabytes: f64,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let temporary = tempfile::tempdir()?;
    let folder = options.folder.as_deref().unwrap_or(temporary.path());
    fs::create_dir_all(folder)?;
    let takes_part = |program: &String| {
        program == TOOL || options.peers.contains(program) && is_installed(program)
    };

    println!("| job | command | seconds | CPU seconds | peak MB | against the first |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for &job in &options.jobs {
        let input = write_input(job, options.lines, folder)?;
        let mut commands = job.commands(options.lines);
        commands.retain(|command| takes_part(&command[0]));
        let mut runs: Vec<Vec<Run>> = commands.iter().map(|_| Vec::new()).collect();
        for _ in 0..options.rounds {
            for (command, runs) in commands.iter().zip(&mut runs) {
                runs.push(time(command, &input, folder)?);
            }
        }
        let fastest = runs
            .iter()
            .filter_map(|runs| runs.iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)));
        let fastest: Vec<_> = fastest.collect();
        for (command, Run { seconds, cpu_seconds, peak_megabytes }) in commands.iter().zip(&fastest)
        {
            let command = command.join(" ").replace(TOOL, "bloomline");
            let ratio = seconds / fastest[0].seconds;
            println!(
                "| {job:?} | `{command}` | {seconds:.2} | {cpu_seconds:.2} | {peak_megabytes:.0} | {ratio:.1}x |"
            );
        }
    }
    Ok(())
}

fn is_installed(program: &str) -> bool {
    let found = Command::new(program).arg("--version").stdin(Stdio::null()).output().is_ok();
    if !found {
        eprintln!("{program} is not installed");
    }
    found
}

/// Lines of 12 to 27 bytes that look like mail addresses.
fn write_input(job: Job, lines: u64, folder: &Path) -> Result<PathBuf> {
    let path = folder.join(format!("{job:?}-{lines}.txt"));
    if !path.exists() {
        let (random, mut file) =
            (KeyHasher::new(1), BufWriter::new(tempfile::NamedTempFile::new_in(folder)?));
        for line in 0..lines {
            let value = job.value(line, lines, &random);
            let noise = random.bytes(&value.to_be_bytes());
            let host = ["a.example", "mail.example", "example.org", "shop.example.com"]
                [noise as usize % 4];
            writeln!(file, "{value:x}.{}@{host}", (noise >> 32) % 1000)?;
        }
        let file = file.into_inner()?;
        // Or the system would write it out during the timings.
        file.as_file().sync_all()?;
        file.persist(&path)?;
    }
    Ok(path)
}

/// One run, from a file on standard input to `/dev/null`.
fn time(command: &[String], input: &Path, folder: &Path) -> Result<Run> {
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
