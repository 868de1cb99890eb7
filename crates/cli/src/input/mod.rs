//! Reading users' files.

pub mod columns;
mod lines;
mod parquet;
mod read_ahead;
mod table;

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use same_file::Handle;

pub use self::parquet::{ParquetColumn, seekable};
pub use lines::{LineReader, Lines};
pub use read_ahead::read_ahead;
pub use table::TableColumn;

use crate::progress;

/// A file or standard input, unbuffered. Reading it moves a progress bar.
pub struct Input {
    name: String,
    /// Buffered only so that its first bytes can be looked at. Large reads bypass the buffer.
    file: BufReader<File>,
    progress: ProgressBar,
}

impl Input {
    /// Opens the file at `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let name = name_of(path);
        let file = if is_standard_stream(path) {
            Handle::stdin().and_then(|stdin| stdin.as_file().try_clone())
        } else {
            File::open(path)
        };
        let file = file.with_context(|| name.clone())?;
        let metadata = file.metadata().with_context(|| name.clone())?;
        ensure!(!metadata.is_dir(), "{name}: this is a directory");
        if file.is_terminal() {
            progress::disable();
        }
        let progress = progress::bytes(&name, metadata.is_file().then_some(metadata.len()));
        Ok(Self { name, file: BufReader::new(file), progress })
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a regular file, and not a pipe or a device.
    pub fn is_file(&self) -> Result<bool> {
        Ok(self.file.get_ref().metadata()?.is_file())
    }

    /// Whether it starts as a Parquet file does: with the magic word, and then with Thrift, not text.
    pub fn is_parquet(&mut self) -> Result<bool> {
        Ok(matches!(self.start()?, [b'P', b'A', b'R', b'1', next, ..]
            if next.is_ascii_control() && !next.is_ascii_whitespace()))
    }

    /// The bytes without their byte-order mark, and as UTF-8 if the mark says UTF-16.
    ///
    /// Any bytes can be lines, so a file that plainly holds its keys in another way is refused here:
    /// reading it would quietly lose them all.
    fn into_text(mut self) -> Result<Box<dyn Read + Send>> {
        let is_parquet = self.is_parquet()?;
        let problem = match self.start()? {
            _ if is_parquet => "this is a Parquet file, whose keys are read with --column NAME",
            [0x1f, 0x8b, 8, ..] => "this file is compressed: pipe it through gzip -dc",
            [0x28, 0xb5, 0x2f, 0xfd, ..] => "this file is compressed: pipe it through zstd -dc",
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                "this file is compressed: pipe it through xz -dc"
            }
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', ..] => {
                "this file is compressed: pipe it through bzip2 -dc"
            }
            [4, 0x22, 0x4d, 0x18, ..] => "this file is compressed: pipe it through lz4 -dc",
            [b'P', b'K', 3, 4, ..] => {
                "this is a zip file or a workbook: unpack it, or save it as CSV"
            }
            start if bloomline::Kind::of(start).is_ok() => "this is a filter, not a list of keys",
            // The decoder waits for three bytes, which would hold back a short first line on a pipe.
            [first, ..] if first.is_ascii() => return Ok(Box::new(self)),
            _ => {
                let mut decoder = DecodeReaderBytesBuilder::new();
                return Ok(Box::new(decoder.utf8_passthru(true).strip_bom(true).build(self)));
            }
        };
        bail!("{}: {problem}", self.name)
    }

    fn start(&mut self) -> Result<&[u8]> {
        self.file.fill_buf().with_context(|| self.name.clone())
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.progress.inc(length as u64);
        Ok(length)
    }
}

/// Whether the path is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call the input at `path`.
pub fn name_of(path: &Path) -> String {
    if is_standard_stream(path) { "standard input".into() } else { path.display().to_string() }
}
