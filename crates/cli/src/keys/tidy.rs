//! Text that looks the same as other text but has other bytes.
//!
//! A key is its exact bytes, as in the library. Where that will surprise, this says so once for each
//! input, and names the option that evens the difference out.

use std::borrow::Cow;
use std::str;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::exit::note;
use crate::quote::quote;

const NO_BREAK_SPACE: char = '\u{a0}';

// A doc comment here would replace the command's.
#[derive(Clone, Copy, clap::Args)]
pub struct TidyArgs {
    /// Drop white space around each key
    #[arg(long)]
    trim: bool,

    /// Compose accents (Unicode NFC), and read no-break spaces as spaces
    #[arg(long)]
    normalize: bool,
}

/// Applies the options to one input's keys.
pub(super) struct Tidier {
    args: TidyArgs,
    input: String,
    noted_padding: bool,
    noted_lookalike: bool,
}

impl Tidier {
    pub(super) fn new(args: TidyArgs, input: String) -> Self {
        Self { args, input, noted_padding: false, noted_lookalike: false }
    }

    /// Whether [`tidy`](Self::tidy) has nothing to do in this text, other than at the ends of keys.
    pub(super) fn passes(&self, text: &[u8]) -> bool {
        text.is_ascii() || !self.args.normalize && (self.noted_lookalike || !has_lookalike(text))
    }

    pub(super) fn tidy<'a>(&mut self, key: &'a [u8]) -> Cow<'a, [u8]> {
        if !self.passes(key)
            && let Ok(text) = str::from_utf8(key)
            && (text.contains(NO_BREAK_SPACE) || !is_nfc(text))
        {
            if self.args.normalize {
                let normal = text.nfc().collect::<String>().replace(NO_BREAK_SPACE, " ");
                return self.trimmed(normal.as_bytes()).to_vec().into();
            }
            self.noted_lookalike = true;
            note(format_args!(
                "{}: no-break spaces and separate accents make a different key, as in {}; \
                 --normalize evens them out",
                self.input,
                quote(key)
            ));
        }
        self.trimmed(key).into()
    }

    fn trimmed<'a>(&mut self, key: &'a [u8]) -> &'a [u8] {
        if self.args.trim {
            return key.trim_ascii();
        }
        if !self.noted_padding && key.trim_ascii().len() < key.len() {
            self.noted_padding = true;
            note(format_args!(
                "{}: white space around a key is part of it, as in {}; --trim drops it",
                self.input,
                quote(key)
            ));
        }
        key
    }
}

/// Whether UTF-8 text may hold a no-break space, a combining accent (U+0300 to U+033F), a Hangul
/// vowel letter (U+1161 on) or a kana's voicing mark (U+3099, U+309A). Normalising all text to find
/// out would take several times as long as the rest of a run.
fn has_lookalike(text: &[u8]) -> bool {
    // Without an early exit, so that it is vectorised.
    text.iter().zip(text.iter().skip(1)).fold(false, |found, (&first, &second)| {
        found
            | (first == 0xc2) & (second == 0xa0)
            | (first == 0xcc)
            | (first == 0xe1) & (second == 0x85)
            | (first == 0x82) & (second.wrapping_sub(0x99) < 2)
    })
}
