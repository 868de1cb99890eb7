//! Times the tool beside DCSO's `bloom` and awk, as whole commands, in turns.
//!
//! `cargo bench -p bloomline-cli --bench peers -- --help` lists the options. It needs GNU `time`, and
//! leaves out a peer that is not installed.

mod timing;

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bloomline::KeyHasher;
use clap::{Parser, ValueEnum};

use timing::{Run, TOOL, is_installed, time};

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
