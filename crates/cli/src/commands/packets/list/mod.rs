//! Address lists as feeds publish them.

mod line;

use std::path::Path;

use anyhow::Result;
use bloomline::PrefixSet;

use crate::exit::note;
use crate::input::{Input, LineReader, name_of};
use crate::progress;

pub fn read(path: &Path) -> Result<PrefixSet> {
    let mut prefixes = Vec::new();
    LineReader::new(Input::open(path)?)?.for_each(|text| line::read_line(text, &mut prefixes))?;
    if prefixes.is_empty() {
        note(format_args!("{}: the list has no addresses", name_of(path)));
    }
    Ok(progress::during("indexing the list", || PrefixSet::from_prefixes(prefixes))?)
}
