//! Indexes the text files under a folder, and lists those that may hold some words.
//!
//! ```text
//! cargo run --release --example search_folder -- docs scalable rotation
//! cargo run --release --example search_folder -- --any docs scalable rotation
//! ```

use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, error::Error, fs};

use bloomline::BloomIndex;
use unicode_normalization::UnicodeNormalization;
use walkdir::WalkDir;

const USAGE: &str = "usage: search_folder [--any] FOLDER WORD...";

/// The text with one spelling for each word, whatever its case and however its accents are encoded.
fn folded(text: &str) -> String {
    text.nfkc().collect::<String>().to_lowercase()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn search() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args_os().skip(1).peekable();
    let any = arguments.next_if(|first| first == "--any").is_some();
    let folder = arguments.next().ok_or(USAGE)?;
    let query = folded(&arguments.collect::<Vec<_>>().join(" ".as_ref()).to_string_lossy());
    let wanted: Vec<&str> = words(&query).collect();
    if wanted.is_empty() {
        return Err(USAGE.into());
    }

    // Member ids count up from 0, so they index `paths`.
    let (mut index, mut paths) = (BloomIndex::new(1e-4)?, Vec::new());
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if !path.is_file() {
            continue;
        }
        let bytes = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed {
            eprintln!(
                "{}: not all of it is {}, so some words may be missed",
                path.display(),
                encoding.name()
            );
        }
        index.add_keys(words(&folded(&text)))?;
        paths.push(path);
    }

    let mut found = Vec::new();
    if any {
        index.find_any(&wanted, &mut found);
    } else {
        index.find_all(&wanted, &mut found);
    }
    for &id in &found {
        writeln!(io::stdout(), "{}", paths[id as usize].display())?;
    }
    eprintln!(
        "{} of {} files, from an index of {} bytes",
        found.len(),
        index.len(),
        index.stats().bytes
    );
    Ok(())
}

fn main() -> ExitCode {
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match search() {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
