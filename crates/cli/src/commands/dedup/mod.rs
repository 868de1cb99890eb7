//! `bloomline dedup`

mod line_set;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use bloomline::{KeyHasher, ScalableBloomFilter};

use line_set::LineSet;

use crate::exit::{Outcome, note};
use crate::input::{Input, LineReader, Lines, read_ahead};
use crate::output::Output;
use crate::values;

const EXAMPLES: &str = "\
Examples:
  bloomline dedup urls.txt > unique.txt
  tail -f access.log | cut -d' ' -f1 | bloomline dedup
  zcat crawl-*.gz | bloomline dedup --fpr 1e-6";

/// Print each line the first time that it appears
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files of lines; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,

    /// Keep a few bytes for each line instead of the line, and wrongly drop at most this share of
    /// the new ones
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    fpr: Option<f64>,
}

/// The lines that the filter's first stage is for. That takes about a megabyte, and a smaller one
/// would only add stages to probe.
const FIRST_LINES: usize = 1 << 19;

enum Seen {
    Exact(Box<LineSet>),
    Approximate(Box<ScalableBloomFilter>),
}

#[derive(Default)]
struct Batch {
    lines: Lines,
    digests: Vec<u64>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut output = Output::stdout(&args.files)?;
    let hasher = KeyHasher::new(rand::random());
    let mut seen = match args.fpr {
        None => Seen::Exact(LineSet::new().into()),
        Some(rate) => Seen::Approximate(
            ScalableBloomFilter::builder(FIRST_LINES).false_positive_rate(rate).build()?.into(),
        ),
    };

    let (mut outcome, mut new, mut text) = (Outcome::Success, Vec::new(), Vec::new());
    for path in &args.files {
        let opened = Input::open(path).and_then(LineReader::new);
        let Ok(mut reader) = opened.map_err(|error| note(format_args!("{error:#}"))) else {
            outcome = Outcome::Failure;
            continue;
        };
        let hasher = hasher.clone();
        let fill = move |Batch { lines, digests }: &mut Batch| {
            let more = reader.read(lines)?;
            digests.clear();
            digests.extend(lines.iter().map(|line| hasher.bytes(line)));
            Ok(more)
        };
        read_ahead(fill, |Batch { lines, digests }| {
            new.resize(digests.len().div_ceil(64), 0);
            match &mut seen {
                Seen::Exact(set) => set.insert_batch(lines, digests, &mut new)?,
                Seen::Approximate(filter) => filter.test_and_insert_batch(digests, &mut new)?,
            }
            text.clear();
            lines.copy_chosen(&new, &mut text);
            Ok(output.write_all(&text)?)
        })?;
    }
    output.commit()?;
    Ok(outcome)
}
