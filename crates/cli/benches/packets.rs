//! Times `bloomline packets` beside tcpdump, as whole commands, in turns. Both only read a file.
//!
//! `cargo bench -p bloomline-cli --bench packets -- --help` lists the options.

mod timing;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Parser;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use timing::{Run, TOOL, is_installed, time};

#[derive(Parser)]
struct Options {
    /// The size of the capture
    #[arg(long, default_value_t = 1000)]
    megabytes: usize,
    /// The lengths of the frames, each as likely as the others; by default the simple IMIX
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "60,60,60,60,60,60,60,590,590,590,590,1514"
    )]
    frames: Vec<u16>,
    /// The runs of each command, of which the fastest counts
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Leave tcpdump out
    #[arg(long)]
    alone: bool,
    /// Keep the inputs here, for the next run
    #[arg(long)]
    folder: Option<PathBuf>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    ensure!(options.frames.iter().all(|&length| length >= 42), "a frame needs 42 bytes");
    let temporary = tempfile::tempdir()?;
    let folder = options.folder.as_deref().unwrap_or(temporary.path());
    fs::create_dir_all(folder)?;
    let [full, tiny] = ["full.pcap", "tiny.pcap"].map(|name| folder.join(name));
    if !tiny.exists() {
        write_inputs(&options, folder)?;
    }

    let mut commands = vec![
        ("1,000 addresses", vec![TOOL, "packets", "--list", "short.txt", "-o", "-"]),
        ("1 million entries", vec![TOOL, "packets", "--list", "long.txt", "-o", "-"]),
    ];
    if !options.alone && is_installed("tcpdump") {
        commands.push(("tcpdump", vec!["tcpdump", "-r", "-", "-w", "-", "-F", "expression.txt"]));
    }
    // A run on a capture of one packet measures the reading of the list or the expression.
    let mut runs: Vec<[Vec<Run>; 2]> = commands.iter().map(|_| Default::default()).collect();
    for _ in 0..options.rounds {
        for ((_, words), runs) in commands.iter().zip(&mut runs) {
            let command: Vec<_> = words.iter().map(|&word| word.to_owned()).collect();
            for (input, runs) in [&full, &tiny].into_iter().zip(runs) {
                runs.push(time(&command, input, folder)?);
            }
        }
    }

    println!(
        "| | seconds | start-up | after start-up | against the first | CPU seconds | peak MB |"
    );
    println!("| --- | --- | --- | --- | --- | --- | --- |");
    let mut first = None;
    for ((name, _), runs) in commands.iter().zip(runs) {
        let fastest =
            runs.map(|runs| runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)));
        let [Some(Run { seconds, cpu_seconds, peak_megabytes }), Some(start)] = fastest else {
            continue;
        };
        let after = seconds - start.seconds;
        let ratio = after / *first.get_or_insert(after);
        println!(
            "| {name} | {seconds:.3} | {:.3} | {after:.3} | {ratio:.2}x | {cpu_seconds:.2} | {peak_megabytes:.0} |",
            start.seconds
        );
    }
    Ok(())
}

/// Two lists, and UDP over Ethernet of which 1% has an address in both of them.
fn write_inputs(options: &Options, folder: &Path) -> Result<()> {
    let rng = &mut SmallRng::seed_from_u64(1);
    // Listed and other addresses lie in alternate /16s, so that both lists keep the same packets.
    let address = |rng: &mut SmallRng, listed: bool| {
        Ipv4Addr::from_bits(rng.random::<u32>() & !(1 << 16) | u32::from(listed) << 16)
    };
    let short: Vec<_> = (0..1000).map(|_| address(rng, true)).collect();
    let mut entries: Vec<_> = short.iter().map(Ipv4Addr::to_string).collect();
    fs::write(folder.join("short.txt"), entries.join("\n"))?;
    fs::write(folder.join("expression.txt"), format!("ip host {}", entries.join(" or ")))?;
    while entries.len() < 1_000_000 {
        let length =
            *[32, 32, 32, 32, 32, 32, 32, 24, 24, rng.random_range(22..32)].choose(rng).unwrap();
        entries.push(format!("{}/{length}", address(rng, true)));
    }
    fs::write(folder.join("long.txt"), entries.join("\n"))?;

    let header = [0xa1b2_c3d4, 0x4_0002, 0, 0, 65_535, 1u32].map(u32::to_le_bytes);
    let mut capture = BufWriter::new(File::create(folder.join("full.pcap"))?);
    capture.write_all(header.as_flattened())?;
    let (mut written, mut frame, mut one_listed) = (0, Vec::new(), Vec::new());
    while written < options.megabytes * 1_000_000 {
        let length = *options.frames.choose(rng).unwrap();
        let mut ends = [address(rng, false), address(rng, false)];
        if written == 0 || rng.random_bool(0.01) {
            ends[rng.random_range(0..2)] = *short.choose(rng).unwrap();
        }
        frame.clear();
        frame.extend([2; 12].into_iter().chain([8, 0, 0x45, 0]).chain((length - 14).to_be_bytes()));
        frame.extend(
            [0, 0, 0, 0, 64, 17, 0, 0].into_iter().chain(ends.map(|end| end.octets()).concat()),
        );
        frame.resize(length.into(), 0);
        let record = [1_700_000_000, 0, length.into(), length.into()].map(u32::to_le_bytes);
        capture.write_all(record.as_flattened())?;
        capture.write_all(&frame)?;
        if written == 0 {
            one_listed = [record.as_flattened(), &frame].concat();
        }
        written += 16 + frame.len();
    }
    // Or the system would write it out during the timings.
    capture.into_inner()?.sync_all()?;
    Ok(fs::write(folder.join("tiny.pcap"), [header.as_flattened(), &one_listed].concat())?)
}
