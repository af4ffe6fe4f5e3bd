//! Where each buffer's contents come from, and where they go.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use vkfp_ir::TypeKind;

use super::picture::Picture;
use crate::numbers::{self, F32, U32};
use crate::output::{self, Draft};

const LARGEST: u64 = 1 << 31;
const I32: TypeKind = TypeKind::Int { width: 32, signed: true };
const WORDS_PER_LINE: usize = 8;

pub struct Buffer {
    /// Its set and binding.
    pub place: (u32, u32),
    pub bytes: Vec<u8>,
    pub picture: Option<Picture>,
    pub output: Option<PathBuf>,
    /// How its words are printed.
    element: TypeKind,
}

pub fn parse_all(texts: &[String]) -> Result<Vec<Buffer>> {
    let mut buffers: Vec<Buffer> = Vec::new();
    for text in texts {
        let next = buffers.last().map_or((0, 0), |last| (last.place.0, last.place.1.saturating_add(1)));
        let buffer = Buffer::parse(text, next).with_context(|| format!("--buffer {text}"))?;
        let (set, binding) = buffer.place;
        let is_free = buffers.iter().all(|other| other.place != buffer.place);
        ensure!(is_free, "--buffer {text}: set {set}, binding {binding} has a buffer already");
        buffers.push(buffer);
    }
    Ok(buffers)
}

/// A file's name may hold `=` too, so a reading that names a file wins.
fn split_output(text: &str) -> (&str, Option<&str>) {
    let splits = text.match_indices('=').map(|(at, _)| (&text[..at], Some(&text[at + 1..])));
    let readings: Vec<_> = splits.chain([(text, None)]).collect();
    *readings.iter().rfind(|(source, _)| Path::new(source).exists()).unwrap_or(&readings[0])
}

fn split_place(text: &str) -> Option<((u32, u32), &str)> {
    let (place, rest) = text.split_once('@')?;
    let (set, binding) = place.split_once('.')?;
    Some(((set.parse().ok()?, binding.parse().ok()?), rest))
}

fn check_size(size: u64) -> Result<usize> {
    ensure!(size <= LARGEST, "{size} bytes are more than the limit of {} GiB", LARGEST >> 30);
    Ok(size as usize)
}

impl Buffer {
    /// A buffer at this set and binding, which is not saved.
    pub fn new(place: (u32, u32), bytes: Vec<u8>) -> Self {
        Self { place, bytes, picture: None, output: None, element: U32 }
    }

    /// Reads `[SET.BINDING@]SOURCE[=OUT]`.
    pub fn parse(text: &str, default_place: (u32, u32)) -> Result<Self> {
        let (place, text) = split_place(text).unwrap_or((default_place, text));
        let (source, output) = split_output(text);
        ensure!(output != Some(""), "no file is named after `=`");
        let mut buffer = Self { output: output.map(PathBuf::from), ..Self::new(place, Vec::new()) };
        let (kind, rest) = source.split_once(':').filter(|_| !Path::new(source).exists()).unwrap_or_default();
        let list =
            [("u32", U32), ("i32", I32), ("f32", F32)].into_iter().find(|(name, _)| name.eq_ignore_ascii_case(kind));
        if let Some((_, element)) = list {
            buffer.element = element;
            for number in rest.split(',') {
                buffer.bytes.extend((numbers::bits(number, element)? as u32).to_le_bytes());
            }
        } else if kind.eq_ignore_ascii_case("zero") {
            buffer.bytes = vec![0; check_size(numbers::count(rest)?.into())?];
        } else if let Some(picture) = Picture::parse(kind, rest)? {
            buffer.bytes = vec![0; check_size(picture.size())?];
            buffer.picture = Some(picture);
        } else {
            let unreadable = || format!("cannot read {source}");
            check_size(std::fs::metadata(source).with_context(unreadable)?.len())?;
            buffer.bytes = std::fs::read(source).with_context(unreadable)?;
        }
        ensure!(!buffer.bytes.is_empty(), "a buffer cannot be empty");
        let wants_png = buffer.output.as_ref().is_some_and(|path| path.extension().is_some_and(|end| end == "png"));
        ensure!(buffer.picture.is_some() || !wants_png, "a PNG needs a size and a format, such as 640x480:XR24");
        Ok(buffer)
    }

    /// What the run left in this buffer, ready to be saved, if it is to be.
    pub fn draft(&self, contents: &[u8]) -> Result<Option<Draft<'_>>> {
        let draft = |path| match self.picture {
            Some(picture) => Draft::new(path, &picture.png(contents)?),
            None if output::is_stdout(path) => Draft::new(path, self.text(contents).as_bytes()),
            None => Draft::new(path, contents),
        };
        self.output.as_deref().map(draft).transpose()
    }

    fn text(&self, contents: &[u8]) -> String {
        let word = |&bytes: &[u8; 4]| match self.element {
            F32 => format!("{:?}", f32::from_le_bytes(bytes)),
            I32 => i32::from_le_bytes(bytes).to_string(),
            _ => u32::from_le_bytes(bytes).to_string(),
        };
        let lines = contents.as_chunks().0.chunks(WORDS_PER_LINE);
        lines.map(|line| line.iter().map(word).collect::<Vec<_>>().join(" ") + "\n").collect()
    }
}
