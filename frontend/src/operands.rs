//! Tells ids from literals, by the grammar.

use smallvec::SmallVec;
use vkfp_ir::grammar::{self, LogicalOperand, OperandKind, OperandQuantifier};
use vkfp_ir::{Error, Result};

use crate::words::string_length;

#[derive(Clone, Copy)]
pub enum Word {
    Id(u32),
    Literal(u32),
}

pub type Words = SmallVec<[Word; 8]>;

/// Classifies the words that follow an instruction's result type and id.
pub fn classify(expected: &[LogicalOperand], words: &[u32]) -> Result<Words> {
    let mut decoder = Decoder { rest: words, out: Words::new() };
    decoder.list(expected)?;
    if decoder.rest.is_empty() { Ok(decoder.out) } else { Err(Error::invalid("there are too many operands")) }
}

/// Classifies an enumerant's parameters. Some take a list, which the grammar gives as one operand.
pub fn classify_parameters(kind: OperandKind, enumerant: u32, words: &[u32], ids: bool) -> Result<Words> {
    let expected = grammar::parameters(kind, enumerant).ok_or_else(|| unknown(kind, enumerant))?;
    if ids { classify(&expected, words) } else { Ok(words.iter().map(|&word| Word::Literal(word)).collect()) }
}

fn unknown(kind: OperandKind, word: u32) -> Error {
    Error::unsupported(format!("{kind:?} {word:#x} is not in vkfp's SPIR-V grammar"))
}

struct Decoder<'a> {
    rest: &'a [u32],
    out: Words,
}

impl Decoder<'_> {
    fn list(&mut self, expected: &[LogicalOperand]) -> Result<()> {
        for operand in expected {
            match operand.quantifier {
                _ if matches!(operand.kind, OperandKind::IdResultType | OperandKind::IdResult) => {}
                OperandQuantifier::ZeroOrOne if self.rest.is_empty() => {}
                OperandQuantifier::One | OperandQuantifier::ZeroOrOne => self.one(operand.kind)?,
                OperandQuantifier::ZeroOrMore => {
                    while !self.rest.is_empty() {
                        self.one(operand.kind)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, class: fn(u32) -> Word) -> Result<u32> {
        let (&word, rest) = self.rest.split_first().ok_or_else(|| Error::invalid("an operand is missing"))?;
        self.rest = rest;
        self.out.push(class(word));
        Ok(word)
    }

    fn literals(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.take(Word::Literal).map(drop))
    }

    fn one(&mut self, kind: OperandKind) -> Result<()> {
        use OperandKind::*;
        match kind {
            IdRef | IdScope | IdMemorySemantics => self.take(Word::Id).map(drop),
            PairIdRefIdRef => self.one(IdRef).and_then(|()| self.one(IdRef)),
            PairIdRefLiteralInteger => self.one(IdRef).and_then(|()| self.literals(1)),
            LiteralString => self.literals(string_length(self.rest)?),
            LiteralContextDependentNumber => self.literals(self.rest.len().max(1)),
            LiteralSpecConstantOpInteger => {
                let opcode = self.take(Word::Literal)?;
                let nested = grammar::instruction(opcode).filter(|nested| !nested.opcode.is_constant());
                self.list(nested.ok_or_else(|| unknown(kind, opcode))?.operands)
            }
            _ => {
                let word = self.take(Word::Literal)?;
                self.list(&grammar::parameters(kind, word).ok_or_else(|| unknown(kind, word))?)
            }
        }
    }
}
