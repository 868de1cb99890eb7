//! Finding a table's delimiter and header from the name of one column.

use std::cmp::Reverse;

use super::rows::RowSplitter;
use crate::input::columns;

const DELIMITERS: [u8; 4] = *b",;\t|";

/// The rows among which the header is sought.
pub(super) const ROWS_SEARCHED: usize = 100;
/// Where rows are very long, the search ends after this much text and a few rows.
pub(super) const BYTES_SEARCHED: usize = 1 << 20;

/// A row near the top of a table, as one of the delimiters cuts it.
pub(super) struct Candidate {
    pub(super) delimiter: u8,
    /// The rows above it, not counting empty lines.
    pub(super) rows_above: usize,
    pub(super) names: Vec<String>,
    /// Its cells, without blank ones at the end.
    pub(super) width: usize,
}

/// The first rows of `text`, under every delimiter.
pub(super) fn candidates(text: &[u8]) -> Vec<Candidate> {
    let mut all = Vec::new();
    for delimiter in DELIMITERS {
        let (mut rows, mut rest) = (RowSplitter::new(Some(delimiter)), text);
        for rows_above in 0..ROWS_SEARCHED {
            // Under a wrong delimiter, right quoting can look wrong.
            let Ok(true) = rows.feed(&mut rest) else { break };
            let names =
                rows.cells().map(|cell| String::from_utf8_lossy(&cell.value()).into_owned());
            all.push(Candidate {
                delimiter,
                rows_above,
                names: names.collect(),
                width: rows.width(),
            });
        }
    }
    all
}

/// The header that has this column. A title, a line of export details or a row of data may have the
/// name too, but fewer of the rows below it fit it.
pub(super) fn naming<'a>(candidates: &'a [Candidate], column: &str) -> Option<&'a Candidate> {
    let rank = |header: &&Candidate| {
        let below = (candidates.iter())
            .filter(|row| row.delimiter == header.delimiter && row.rows_above > header.rows_above);
        let fitting =
            below.clone().filter(|row| row.names.len() > 1 && row.width <= header.names.len());
        // With no row below that its delimiter cuts, it is more likely a cell of a single column.
        let fitting = if header.width > 1 { fitting.count() } else { 0 };
        let width = if fitting == 0 && below.count() > 0 { 1 } else { header.width };
        (Reverse(fitting), Reverse(width), header.rows_above, Reverse(header.names.len()))
    };
    let has_name = |row: &&Candidate| row.names.iter().any(|name| columns::same_name(name, column));
    candidates.iter().filter(has_name).min_by_key(rank)
}

/// The row that looks most like a header: the first of the largest group of equally wide rows.
pub(super) fn likeliest(candidates: &[Candidate]) -> Option<&Candidate> {
    let peers = |row: &Candidate| {
        let same = |other: &&Candidate| {
            (other.delimiter, other.names.len()) == (row.delimiter, row.names.len())
        };
        candidates.iter().filter(same).count()
    };
    candidates
        .iter()
        .filter(|row| row.width > 0)
        .min_by_key(|row| (row.width == 1, Reverse(peers(row)), Reverse(row.width), row.rows_above))
}
