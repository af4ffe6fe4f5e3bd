//! Splits a module into instructions.

use std::borrow::Cow;

use vkfp_ir::{Error, Result, limits, spv};

const HEADER_WORDS: usize = 5;

/// Checks the header, and swaps the bytes if the module has the other byte order.
pub fn native_order(words: &[u32]) -> Result<Cow<'_, [u32]>> {
    let swapped = match words.first() {
        None => return Err(Error::invalid("the module is empty")),
        Some(&spv::MAGIC_NUMBER) => false,
        Some(magic) if magic.swap_bytes() == spv::MAGIC_NUMBER => true,
        Some(_) => return Err(Error::invalid("this is not SPIR-V: the magic number is missing")),
    };
    if words.len() <= HEADER_WORDS {
        return Err(Error::invalid("the module is cut short: it has no instructions"));
    }
    if words.len() > limits::MODULE_WORDS {
        return Err(Error::limit(format!("the module is larger than {} MiB", limits::MODULE_WORDS >> 18)));
    }
    Ok(if swapped { words.iter().map(|word| word.swap_bytes()).collect() } else { Cow::Borrowed(words) })
}

#[derive(Clone, Copy)]
pub struct RawInst<'a> {
    /// The index of its first word in the module.
    pub at: usize,
    pub opcode: u32,
    /// What follows the first word.
    pub words: &'a [u32],
}

impl<'a> RawInst<'a> {
    #[inline]
    pub fn at(module: &'a [u32], at: usize) -> Result<Self> {
        let (count, opcode) = (module[at] as usize >> 16, module[at] & 0xffff);
        match module.get(at + 1..at + count) {
            Some(words) => Ok(Self { at, opcode, words }),
            None if count == 0 => Err(Error::invalid("an instruction has no words").at(format!("word {at}"))),
            None => Err(Error::invalid("the module is cut short in an instruction").at(format!("word {at}"))),
        }
    }

    pub fn is(&self, op: spv::Op) -> bool {
        self.opcode == op as u32
    }

    pub fn op(&self) -> Result<spv::Op> {
        let known = vkfp_ir::grammar::instruction(self.opcode).map(|entry| entry.opcode);
        known.ok_or_else(|| Error::unsupported(format!("opcode {} is not in vkfp's SPIR-V grammar", self.opcode)))
    }

    pub fn word(&self, n: usize) -> Result<u32> {
        self.words.get(n).copied().ok_or_else(|| Error::invalid("an operand is missing"))
    }

    pub fn from(&self, n: usize) -> &'a [u32] {
        self.words.get(n..).unwrap_or_default()
    }

    pub fn string(&self, n: usize) -> String {
        vkfp_ir::grammar::string(self.from(n).iter().copied())
    }

    /// An operand that is an enumerant.
    pub fn enumerant<T>(&self, n: usize, what: &str, known: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(n)?;
        known(word).ok_or_else(|| Error::unsupported(format!("{what} {word} is not in vkfp's SPIR-V grammar")))
    }

    /// Gives an error this instruction as its place.
    pub fn blame(&self, error: Error) -> Error {
        match self.op() {
            Ok(op) => error.at(format!("word {} (Op{op:?})", self.at)),
            Err(_) => error.at(format!("word {}", self.at)),
        }
    }
}

/// The instructions after the header. An error is the last item.
pub fn instructions(module: &[u32]) -> impl Iterator<Item = Result<RawInst<'_>>> {
    instructions_from(module, HEADER_WORDS)
}

pub fn instructions_from(module: &[u32], mut at: usize) -> impl Iterator<Item = Result<RawInst<'_>>> {
    std::iter::from_fn(move || {
        let inst = (at < module.len()).then(|| RawInst::at(module, at))?;
        at = inst.as_ref().map_or(module.len(), |inst| at + 1 + inst.words.len());
        Some(inst)
    })
}

/// How many words the string at the start of `words` takes.
pub fn string_length(words: &[u32]) -> Result<usize> {
    let last = words.iter().position(|word| word.to_le_bytes().contains(&0));
    last.map(|last| last + 1).ok_or_else(|| Error::invalid("a string has no end"))
}
