//! `bloomline check`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bloomline::{AnyFilter, Filter};

use crate::exit::{Outcome, note};
use crate::filter;
use crate::keys::{Batch, KeyArgs, KeyParser, Purpose, Source};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  bloomline check known.bloom today.txt              lines that may be known
  bloomline check known.bloom -v today.txt           lines that are certainly new
  bloomline check users.bloom --column email --header orders.csv
  seq 1000 | bloomline check ids.bloom --as integer -c

The exit code is 0 if a line was selected, 1 if none was, and 2 after an error.";

/// Print the lines whose keys may be in a filter
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The filter
    filter: PathBuf,

    /// Select the lines whose keys are certainly not in it
    #[arg(short = 'v', long)]
    invert_match: bool,

    /// Print only the number of lines selected
    #[arg(short, long)]
    count: bool,

    /// Print the first table's header above the rows
    #[arg(long, requires = "column", conflicts_with = "count")]
    header: bool,

    #[command(flatten)]
    keys: KeyArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    let mut output = Output::stdout(args.keys.files.iter().chain([&args.filter]))?;
    let filter = filter::load_beside(&args.filter, &args.keys.files)?;
    let parser = (args.keys.key_type_for(filter.key_type()))
        .and_then(|key_type| KeyParser::new(key_type, filter.hasher().clone()))
        .with_context(|| args.filter.display().to_string())?;

    let (mut selected, mut failed, mut wants_header) = (0, false, args.header);
    let (mut bitmap, mut text) = (Vec::new(), Vec::new());
    for path in &args.keys.files {
        // As with grep, a file that cannot be opened does not keep the others from being searched.
        let Ok(source) =
            Source::open(path, &args.keys).map_err(|error| note(format_args!("{error:#}")))
        else {
            failed = true;
            continue;
        };
        if let Some(header) = source.header().filter(|_| wants_header) {
            output.write_all(&[header, b"\n"].concat())?;
            wants_header = false;
        }
        source.for_each_batch(&parser, Purpose::Probing, |batch| {
            select(&filter, batch, args.invert_match, &mut bitmap);
            selected += bitmap.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
            if !args.count {
                text.clear();
                batch.rows.copy_chosen(&bitmap, &mut text);
                output.write_all(&text)?;
            }
            Ok(())
        })?;
    }
    if args.count {
        writeln!(output, "{selected}")?;
    }
    output.commit()?;
    Ok(if failed { Outcome::Failure } else { Outcome::matched(selected > 0) })
}

/// Leaves in `bitmap` a set bit for each row to print. Blank rows are neither members nor strangers.
fn select(filter: &AnyFilter, batch: &Batch, invert: bool, bitmap: &mut Vec<u64>) {
    let rows = batch.digests.len();
    bitmap.resize(rows.div_ceil(64), 0);
    filter.contains_batch(&batch.digests, bitmap);
    for (row, digest) in &batch.alternatives {
        bitmap[row / 64] |= u64::from(filter.contains(digest)) << (row % 64);
    }
    if invert {
        bitmap.iter_mut().for_each(|word| *word = !*word);
    }
    for row in batch.blank.iter().copied().chain(rows..64 * bitmap.len()) {
        bitmap[row / 64] &= !(1 << (row % 64));
    }
}
