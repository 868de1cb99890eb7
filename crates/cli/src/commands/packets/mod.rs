//! `bloomline packets`
//!
//! One thread cuts the [`capture`] into [`chunk`]s and finds addresses under each [`link`] layer.
//! Another looks them up in the [`list`], and copies the records to keep.

mod capture;
mod chunk;
mod link;
mod list;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use signal_hook::consts::SIGINT;
use signal_hook::flag;

use crate::exit::{Outcome, note};
use crate::input::{Input, is_standard_stream, read_ahead};
use crate::output::Output;
use chunk::{Chunk, ChunkReader, Sorter};

const EXAMPLES: &str = "\
Examples:
  bloomline packets --list drop.txt day.pcap -o suspect.pcap
  tcpdump -U -w - | bloomline packets --list scanners.txt -v -o clean.pcap

Each line of the list starts with an address (192.0.2.1), a prefix (2001:db8::/32) or a range
(192.0.2.1-192.0.2.9). Further columns, and comments after # or ;, are ignored. Matching is exact.
A packet may have up to 16 MiB. The counts go to standard error, and the exit code is 1 if no
packet was kept.";

/// Keep the packets of a capture whose outer source or destination is listed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file of IPv4 and IPv6 addresses and prefixes
    #[arg(long)]
    list: PathBuf,

    /// A pcap or pcapng capture; - is standard input
    #[arg(value_name = "IN", default_value = "-")]
    capture: PathBuf,

    /// Where to write the packets, in the input's format; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// Drop the listed packets, and keep all others
    #[arg(short = 'v', long)]
    invert_match: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    ensure!(
        !(is_standard_stream(&args.list) && is_standard_stream(&args.capture)),
        "the list and the capture cannot both come from standard input"
    );
    let mut output = Output::create(&args.output, [&args.list, &args.capture])?;
    let list = list::read(&args.list)?;
    let (capture, interrupted) = (Input::open(&args.capture)?, Arc::new(AtomicBool::new(false)));
    if !capture.is_file()? {
        // Ctrl-C is how a live capture ends. It also reaches the program that writes the pipe, so
        // the first only waits for that to close it.
        flag::register_conditional_default(SIGINT, interrupted.clone())?;
        flag::register(SIGINT, interrupted.clone())?;
    }
    let mut reader = ChunkReader::new(capture);

    let (mut sorter, mut packets, mut listed, mut without_ip) = (Sorter::default(), 0, 0, 0);
    read_ahead(
        move |chunk: &mut Chunk| reader.read(chunk),
        |chunk| {
            listed += sorter.sort(chunk, &list, !args.invert_match);
            packets += chunk.packets;
            without_ip += chunk.packets_without_ip;
            output.write_all(&sorter.kept)?;
            Ok(output.flush()?)
        },
    )?;
    output.commit()?;
    if interrupted.load(Ordering::Relaxed) {
        note(format_args!("interrupted: the output has the packets so far"));
    }

    let kept = if args.invert_match { packets - listed } else { listed };
    note(format_args!(
        "{packets} packets read, {kept} kept, {} dropped; {listed} listed, {without_ip} without IP",
        packets - kept
    ));
    Ok(Outcome::matched(kept > 0))
}
