//! The header's bytes.

use bytemuck::cast;
use twox_hash::XxHash3_64;

use super::Kind;
use crate::config::Config;
use crate::simd::{Engine, LINE_BYTES};
use crate::sizing::Shape;
use crate::{Error, KeyHasher, KeyType};

pub(crate) const HEADER_BYTES: usize = 128;
const WORDS: usize = HEADER_BYTES / 8;
const SHAPE_WORDS: usize = 8;

/// As in PNG, the first and last bytes expose transfers that strip the top bit or convert line ends.
const MAGIC: [u8; 8] = *b"\x89BLOOM\r\n";
const VERSION: u16 = 1;
/// The digests and mixing of `docs/spec.md`.
const HASH: u16 = 1;

/// What a filter puts in the header, and gets back.
pub struct Header {
    pub(crate) config: Config,
    shape: [u64; SHAPE_WORDS],
}

impl Header {
    /// `shape` is up to eight numbers, whose meaning the kind defines.
    pub(crate) fn new(config: &Config, shape: &[u64]) -> Self {
        let mut header = Self { config: config.clone(), shape: [0; SHAPE_WORDS] };
        header.shape[..shape.len()].copy_from_slice(shape);
        header
    }

    /// The `N` numbers that were given to [`Header::new`].
    pub(crate) fn shape<const N: usize>(&self) -> Result<[u64; N], Error> {
        if self.shape[N..].iter().any(|&unused| unused != 0) {
            return Err(Error::Damaged("an unused word of its shape is not zero"));
        }
        Ok(core::array::from_fn(|index| self.shape[index]))
    }

    /// The header of a filter that is nothing but blocks.
    pub(crate) fn blocked(config: &Config, shape: Shape) -> Self {
        Self::new(config, &[shape.k.into(), shape.section_blocks.into()])
    }

    /// The shape that was given to [`Header::blocked`], which must account for exactly `lines`.
    pub(crate) fn blocked_shape(&self, lines: usize) -> Result<Shape, Error> {
        let [k, section_blocks] = self.shape()?;
        Shape::from_stored(k, section_blocks, lines)
    }
}

/// Gives an error for a kind that the caller cannot open.
pub(crate) type Admit = fn(Kind) -> Result<(), Error>;

/// A whole header: the filter's part, and what describes the body.
pub(crate) struct Envelope {
    pub(crate) kind: Kind,
    pub(crate) header: Header,
    pub(crate) body_bytes: u64,
    pub(crate) body_checksum: u64,
}

impl Envelope {
    pub(crate) fn encode(&self) -> [u8; HEADER_BYTES] {
        let config = &self.header.config;
        let codes =
            [VERSION, self.kind as u16, HASH, config.key_type.map_or(0, |label| label as u16)];
        let mut words = [0; WORDS];
        words[..7].copy_from_slice(&[
            u64::from_le_bytes(MAGIC),
            u64::from_le_bytes(cast(codes.map(u16::to_le_bytes))),
            config.hasher.seed(),
            config.planned_keys,
            config.promised_rate.to_bits(),
            self.body_bytes,
            self.body_checksum,
        ]);
        words[7..WORDS - 1].copy_from_slice(&self.header.shape);
        words[WORDS - 1] = checksum_of(&cast(words.map(u64::to_le_bytes)));
        cast(words.map(u64::to_le_bytes))
    }

    /// Reads the header that starts `bytes`.
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.iter().zip(MAGIC).any(|(&found, magic)| found != magic) {
            return Err(Error::NotAFilter);
        }
        let truncated =
            Error::Truncated { expected: HEADER_BYTES as u64, found: bytes.len() as u64 };
        let bytes: &[u8; HEADER_BYTES] = bytes.first_chunk().ok_or(truncated)?;
        let words = cast::<_, [[u8; 8]; WORDS]>(*bytes).map(u64::from_le_bytes);
        let [_, codes, seed, planned_keys, rate, body_bytes, body_checksum, shape @ .., checksum] =
            words;
        let [version, kind, hash, key_type] = [0, 16, 32, 48].map(|shift| codes >> shift & 0xffff);

        let unknown = |what, code| Error::Unsupported { what, code };
        // The version comes first, since a later one may place its checksum elsewhere.
        if version != u64::from(VERSION) {
            return Err(unknown("format version", version));
        }
        if checksum != checksum_of(bytes) {
            return Err(Error::Damaged("the header's checksum is wrong"));
        }
        if hash != u64::from(HASH) {
            return Err(unknown("hash function", hash));
        }
        let kind = Kind::from_code(kind).ok_or(unknown("filter kind", kind))?;
        let key_type = match key_type {
            0 => None,
            code => Some(KeyType::from_code(code).ok_or(unknown("key type", code))?),
        };
        let promised_rate = f64::from_bits(rate);
        if !(0.0..=1.0).contains(&promised_rate) {
            return Err(Error::Damaged("its false-positive rate is not between 0 and 1"));
        }
        if !body_bytes.is_multiple_of(LINE_BYTES as u64) {
            return Err(Error::Damaged("its body is not a whole number of cache lines"));
        }
        let (hasher, engine) = (KeyHasher::new(seed), Engine::fastest());
        let config = Config { hasher, engine, key_type, planned_keys, promised_rate };
        Ok(Self { kind, header: Header { config, shape }, body_bytes, body_checksum })
    }

    /// [`decode`](Self::decode), for a filter whose kind must be admitted.
    pub(crate) fn decode_as(admit: Admit, bytes: &[u8]) -> Result<Self, Error> {
        let envelope = Self::decode(bytes)?;
        admit(envelope.kind).map(|()| envelope)
    }

    /// An error unless the stored filter takes exactly `found` bytes.
    pub(crate) fn require_length(&self, found: u64) -> Result<(), Error> {
        let expected = self.body_bytes.saturating_add(HEADER_BYTES as u64);
        match found.cmp(&expected) {
            core::cmp::Ordering::Less => Err(Error::Truncated { expected, found }),
            core::cmp::Ordering::Equal => Ok(()),
            core::cmp::Ordering::Greater => Err(Error::Damaged("other bytes follow its end")),
        }
    }

    pub(crate) fn require_checksum(&self, found: u64) -> Result<(), Error> {
        if found == self.body_checksum {
            Ok(())
        } else {
            Err(Error::Damaged("the body's checksum is wrong"))
        }
    }
}

fn checksum_of(header: &[u8; HEADER_BYTES]) -> u64 {
    XxHash3_64::oneshot(&header[..HEADER_BYTES - 8])
}
