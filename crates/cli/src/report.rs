//! Figures, as text for people and as JSON for programs.

use std::io::{self, Write};

use anyhow::Result;
use bytesize::ByteSize;
use indicatif::HumanCount;
use serde::Serialize;

/// Prints a report as one line of JSON, or as the text that `describe` makes of it.
pub fn print<R: Serialize>(
    report: &R,
    json: bool,
    describe: impl FnOnce(&R) -> String,
) -> Result<()> {
    let text = if json { serde_json::to_string(report)? } else { describe(report) };
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// Rows of cells, with their columns aligned.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let lines = rows.iter().map(|row| {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// A row for each name and value.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    table(fields.into_iter().map(|(name, value)| [name.replace('_', " "), value]))
}

/// Three digits of a rate: as a percentage, or with an exponent if it is tiny.
pub fn rate(rate: f64) -> String {
    let rounded = |number: f64| format!("{number:.2e}").parse().unwrap_or(number);
    if rate >= 1e-5 || rate == 0.0 {
        format!("{}%", rounded(100.0 * rate))
    } else {
        format!("{:e}", rounded(rate))
    }
}

pub fn bytes(bytes: u64) -> String {
    ByteSize(bytes).to_string()
}

pub fn count(count: u64) -> String {
    HumanCount(count).to_string()
}

/// "1 key" or "1,000 keys".
pub fn keys(keys: u64) -> String {
    format!("{} key{}", count(keys), if keys == 1 { "" } else { "s" })
}
