//! A linked program as assembly text and as an ELF object.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use vkfp_ir::{FuncId, Module};

use crate::abi::{Chip, Interface, WaveSize};
use crate::finish::Image;
use crate::isa::text::{DATA_SYMBOL, START_SYMBOL, Speller};
use crate::mir::{Op, Symbol};

#[derive(Clone, Debug)]
pub struct Listing {
    image: Image,
    chip: Chip,
    wave: WaveSize,
    names: FxHashMap<FuncId, String>,
}

impl Listing {
    pub(crate) fn new(image: Image, module: &Module, interface: &Interface) -> Self {
        // The id keeps a name apart from its namesakes, and from the registers.
        let name =
            |id: FuncId, name: &str| format!("{}_{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), id.0);
        let names =
            module.functions.iter().map(|(id, function)| (id, format!("f_{}", name(id, &function.name)))).collect();
        Self { image, chip: interface.chip, wave: interface.wave, names }
    }

    fn name(&self, symbol: Symbol) -> String {
        match symbol {
            Symbol::Function(id) => self.names[&id].clone(),
            Symbol::Routine(routine) => format!("vkfp_{routine:?}"),
            Symbol::Label(number) => format!(".L{number}"),
        }
    }

    /// Text that LLVM's assembler turns into exactly the program's words, with the flags on its first line.
    pub fn assembly(&self) -> String {
        let (image, speller) = (&self.image, Speller { chip: self.chip, name: &|symbol| self.name(symbol) });
        let (chip, lanes) = (self.chip.name(), self.wave.lanes());
        let mut text =
            format!("; llvm-mc -triple=amdgcn -mcpu={chip} -mattr=+wavefrontsize{lanes}\n\t.text\n{START_SYMBOL}:\n");
        let mut line = |line: std::fmt::Arguments<'_>| _ = writeln!(text, "{line}");
        for inst in &image.insts {
            match inst.op {
                Op::Label(symbol) => line(format_args!("{}:", self.name(symbol))),
                _ => line(format_args!("\t{}", speller.spell(inst))),
            }
        }
        line(format_args!(
            "\t.rept {}\n\ts_code_end\n\t.endr\n{DATA_SYMBOL}:",
            image.data_start - image.instruction_words
        ));
        let links: FxHashMap<u32, Symbol> = image.data.links.iter().copied().collect();
        for (offset, word) in (0..).step_by(4).zip(&image.words[image.data_start as usize..]) {
            match links.get(&offset) {
                Some(&symbol) => line(format_args!("\t.long {}-{DATA_SYMBOL}", self.name(symbol))),
                None => line(format_args!("\t.long {word:#x}")),
            }
        }
        text
    }

    /// A relocatable object with a symbol for each function, for disassemblers.
    pub fn elf(&self) -> Vec<u8> {
        let image = &self.image;
        let mut starts: Vec<_> = image.addresses.iter().filter(|entry| !matches!(entry.0, Symbol::Label(_))).collect();
        starts.sort_by_key(|&(&symbol, &start)| (start, self.name(symbol)));
        let ends = starts.iter().skip(1).map(|entry| *entry.1).chain([image.instruction_words]);
        let functions =
            starts.iter().zip(ends).map(|(&(&symbol, &start), end)| (self.name(symbol), 4 * start..4 * end));
        let data = 4 * image.data_start..4 * image.words.len() as u32;
        crate::elf::write(self.chip, &image.words, &functions.collect::<Vec<_>>(), data)
    }
}
