//! Prints what lies outside functions.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::print_function::FunctionPrinter;
use super::symbols::{INLINE_NESTING, enumerant, is_plain, quoted, symbol};
use crate::grammar::{self, OperandKind};
use crate::{
    FuncId, Global, GlobalId, Meta, Module, Op, Operand, Operands, TargetSet, TargetSetId, Type, TypeKind, spv,
};

/// The text of a module. It need not be valid.
pub fn print(module: &Module) -> String {
    let printer = Printer::new(module);
    let mut lines = printer.header();
    lines.push(String::new());
    let declared = module.globals.iter().filter(|(id, _)| printer.globals[id.index()].starts_with('$'));
    lines.extend(declared.map(|(id, global)| printer.declaration(id, global)));
    lines.extend(printer.target_sets.iter().map(|&id| printer.target_set_declaration(id)));
    for (id, function) in module.functions.iter() {
        lines.push(String::new());
        lines.append(&mut FunctionPrinter::run(&printer, id, function, None).lines);
    }
    lines.join("\n") + "\n"
}

pub struct Printer<'a> {
    pub module: &'a Module,
    /// How each global is written where it is used.
    globals: Vec<String>,
    /// The globals that equal an earlier one.
    repeats: Vec<bool>,
    functions: FxHashMap<FuncId, String>,
    target_sets: IndexSet<TargetSetId>,
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// The parts that are not empty, with spaces between.
pub fn words(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut text = String::new();
    for part in parts {
        if !text.is_empty() && !part.as_ref().is_empty() {
            text.push(' ');
        }
        text.push_str(part.as_ref());
    }
    text
}

pub fn bracketed(attributes: Vec<String>) -> String {
    if attributes.is_empty() { String::new() } else { format!("[{}]", list(attributes)) }
}

impl<'a> Printer<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut printer = Self {
            module,
            globals: Vec::new(),
            repeats: Vec::new(),
            functions: FxHashMap::default(),
            target_sets: IndexSet::new(),
        };
        let mut uses: FxHashMap<&str, usize> = FxHashMap::default();
        module.functions.iter().for_each(|(_, function)| *uses.entry(&function.name).or_default() += 1);
        for (number, (id, function)) in module.functions.iter().enumerate() {
            let name = function.name.as_str();
            let symbol = if uses[name] == 1 && is_plain(name) { name.to_owned() } else { symbol(Some(name), number) };
            printer.functions.insert(id, format!("@{symbol}"));
            function.body.each_inst(|inst| {
                if let Op::CallIndirect { targets, .. } = inst.op
                    && module.globals[targets] != TargetSet::unresolved(module.globals[targets].signature)
                {
                    printer.target_sets.insert(targets);
                }
            });
        }
        printer.spell_globals();
        printer
    }

    /// Plain types and constants are spelled in place, unless their place in the arena matters.
    fn spell_globals(&mut self) {
        let globals = &self.module.globals;
        let mut declared = vec![false; globals.len()];
        // Plain constants that have come to be equal read as one, so their users may now be equal too.
        let (mut firsts, mut merged) = (FxHashMap::default(), FxHashMap::default());
        for (id, global) in globals.iter() {
            let operands: Operands = global.operands.iter().map(|old| *merged.get(old).unwrap_or(old)).collect();
            let key = (global.op, global.ty, operands, &global.meta.decorations);
            let first = if global.is_nominal() { id } else { *firsts.entry(key).or_insert(id) };
            let is_plain = |id: GlobalId| {
                globals.width(global.ty.unwrap_or(Type::VOID)) >= Some(32)
                    && globals[id].op == spv::Op::Constant
                    && globals[id].meta == Meta::default()
            };
            self.repeats.push(first != id);
            if first != id && is_plain(first) && is_plain(id) {
                merged.insert(Operand::Value(id.into()), Operand::Value(first.into()));
            } else if first != id {
                (declared[id.index()], declared[first.index()]) = (true, true);
            }
            let named = global.ty.map(|ty| ty.0).into_iter().chain(global.operands.iter().filter_map(|o| o.global()));
            for later in named.filter(|&other| other >= id) {
                (declared[id.index()], declared[later.index()]) = (true, true);
            }
        }
        let mut count = 0;
        for (id, global) in globals.iter() {
            let plain = id <= Type::U32.0 || (!declared[id.index()] && global.meta == Meta::default());
            let shallow = |text: &String| text.matches('<').count() < usize::from(INLINE_NESTING);
            let text = plain.then(|| self.in_place(id, global)).flatten().filter(shallow).unwrap_or_else(|| {
                count += 1;
                format!("${}", symbol(global.meta.name.as_deref(), count - 1))
            });
            self.globals.push(text);
        }
    }

    fn in_place(&self, id: GlobalId, global: &Global) -> Option<String> {
        let globals = &self.module.globals;
        let Some(ty) = global.ty else { return self.type_in_place(Type(id)) };
        let name = self.ty(ty);
        match (global.op, &global.operands[..]) {
            (spv::Op::ConstantTrue, []) if ty == Type::BOOL => Some("true".to_owned()),
            (spv::Op::ConstantFalse, []) if ty == Type::BOOL => Some("false".to_owned()),
            (spv::Op::Undef, []) => Some(format!("undef:{name}")),
            (spv::Op::ConstantNull, []) => Some(format!("null:{name}")),
            (spv::Op::ConstantFunctionPointerINTEL, &[Operand::Function(id)]) => {
                Some(format!("{}:{name}", self.function(id)))
            }
            (spv::Op::Constant, [Operand::Literal(_)] | [Operand::Literal(_), Operand::Literal(_)]) => {
                let (bits, width) = (globals.bits(id.into())?, globals.width(ty)?);
                // Narrow constants can have stray high bits, which only a declaration keeps.
                let usual = global.operands.len() == width.div_ceil(32) as usize
                    && (matches!(width, 32 | 64)
                        || (width < 32 && global.operands[0] == Operand::Literal(bits as u32)));
                let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
                match globals.kind(ty) {
                    _ if !usual => None,
                    _ if ty == Type::U32 => Some(format!("{bits}u")),
                    TypeKind::Int { width: 32, signed: true } => Some(format!("{}:{name}", bits as i32)),
                    TypeKind::Int { width: 64, signed: true } => Some(format!("{}:{name}", bits as i64)),
                    TypeKind::Int { signed: true, .. } if bits > globals.bit_mask(ty) >> 1 => None,
                    TypeKind::Int { .. } => Some(format!("{bits}:{name}")),
                    TypeKind::Float { width: 32 } if single.is_finite() => Some(format!("{single:?}:{name}")),
                    TypeKind::Float { width: 64 } if double.is_finite() => Some(format!("{double:?}:{name}")),
                    TypeKind::Float { .. } => Some(format!("{bits:#x}:{name}")),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn type_in_place(&self, ty: Type) -> Option<String> {
        let globals = &self.module.globals;
        match globals.kind(ty) {
            TypeKind::Void => Some("void".to_owned()),
            TypeKind::Bool => Some("bool".to_owned()),
            TypeKind::Int { .. } if globals[ty].operands[1].literal() > Some(1) => None,
            TypeKind::Int { .. } | TypeKind::Float { .. } => Some(globals.type_name(ty)),
            TypeKind::Vector { element, count } if globals.width(element).is_some() => {
                Some(format!("{}x{count}", self.ty(element))).filter(|text| !text.starts_with('$'))
            }
            TypeKind::Array { element, length } => {
                let length: u32 = self.globals[length.global()?.index()].strip_suffix('u')?.parse().ok()?;
                Some(format!("array<{}, {length}>", self.ty(element)))
            }
            TypeKind::Pointer { class, pointee } => Some(format!("ptr<{class:?}, {}>", self.ty(pointee))),
            _ => None,
        }
    }

    pub fn ty(&self, ty: Type) -> &str {
        &self.globals[ty.0.index()]
    }

    pub fn function(&self, id: FuncId) -> String {
        self.functions.get(&id).cloned().unwrap_or_else(|| format!("@removed.{}", id.0))
    }

    /// Any operand but a local value.
    pub fn operand(&self, operand: Operand) -> String {
        match (operand, operand.global()) {
            (_, Some(id)) => self.globals[id.index()].clone(),
            (Operand::Function(id), _) => self.function(id),
            (Operand::Literal(word), _) => word.to_string(),
            _ => "%local".to_owned(),
        }
    }

    /// Operands whose first may read better as a string or as the name of an enumerant.
    fn operands(&self, operands: &[Operand], first: Option<OperandKind>) -> Vec<String> {
        let word = operands.first().and_then(|operand| operand.literal());
        let name = word.and_then(|word| match first? {
            OperandKind::StorageClass => Some(format!("{:?}", spv::StorageClass::from_u32(word)?)),
            OperandKind::BuiltIn => Some(format!("{:?}", spv::BuiltIn::from_u32(word)?)),
            OperandKind::LiteralSpecConstantOpInteger => Some(format!("{:?}", spv::Op::from_u32(word)?)),
            _ => None,
        });
        let mut lead = name.filter(|name| enumerant(name) == word).map(|name| (name, 1));
        if first == Some(OperandKind::LiteralString) {
            let text = grammar::operand_string(operands);
            let words: Vec<Operand> = grammar::string_words(&text).map(Operand::Literal).collect();
            lead = operands.starts_with(&words).then(|| (quoted(&text), words.len()));
        }
        let rest = &operands[lead.as_ref().map_or(0, |lead| lead.1)..];
        lead.map(|lead| lead.0).into_iter().chain(rest.iter().map(|&operand| self.operand(operand))).collect()
    }

    pub fn attributes(&self, name: Option<&str>, meta: &Meta) -> Vec<String> {
        let name = name.filter(|name| !is_plain(name)).map(|name| format!("name {}", quoted(name)));
        let members = meta.member_names.iter().map(|(member, name)| format!("member {member} name {}", quoted(name)));
        let decorations = meta.decorations.iter().map(|decoration| {
            let parameters = grammar::parameters(OperandKind::Decoration, decoration.kind as u32);
            let first = parameters.and_then(|parameters| Some(parameters.first()?.kind));
            let member = decoration.member.map(|member| format!("member {member}")).unwrap_or_default();
            words([member, format!("{:?}", decoration.kind), words(self.operands(&decoration.operands, first))])
        });
        name.into_iter().chain(members).chain(decorations).collect()
    }

    fn header(&self) -> Vec<String> {
        let module = self.module;
        let mut lines = vec![
            format!("version {}.{}", module.version >> 16, module.version >> 8 & 0xff),
            format!("memory {:?} {:?}", module.addressing, module.memory_model),
        ];
        lines.extend(module.capabilities.iter().map(|capability| format!("capability {capability:?}")));
        lines.extend(module.extensions.iter().map(|name| format!("extension {}", quoted(name))));
        let with = |head: String, operands: &[Operand]| words([head, list(self.operands(operands, None))]);
        for entry in &module.entry_points {
            let head = format!("entry {:?} {} {}", entry.model, quoted(&entry.name), self.function(entry.function));
            lines.push(with(head, &entry.interface.iter().map(|&value| value.into()).collect::<Vec<_>>()));
            lines.extend(entry.modes.iter().map(|mode| with(format!("  mode {:?}", mode.mode), &mode.operands)));
        }
        lines.extend(module.carried.iter().map(|(op, operands)| with(format!("carried {op:?}"), operands)));
        lines
    }

    fn declaration(&self, id: GlobalId, global: &Global) -> String {
        let ty = global.ty.map(|ty| format!(": {}", self.ty(ty))).unwrap_or_default();
        let first = grammar::operands(Op::Spv(global.op)).first().map(|operand| operand.kind);
        words([
            format!("{}{ty} =", self.globals[id.index()]),
            if self.repeats[id.index()] { "distinct" } else { "" }.to_owned(),
            format!("{:?}", global.op),
            list(self.operands(&global.operands, first)),
            bracketed(self.attributes(global.meta.name.as_deref(), &global.meta)),
        ])
    }

    /// An unresolved set is written as its signature.
    pub fn target_set(&self, id: TargetSetId) -> String {
        let signature = || self.ty(self.module.globals[id].signature).to_owned();
        self.target_sets.get_index_of(&id).map_or_else(signature, |number| format!("#{number}"))
    }

    fn target_set_declaration(&self, id: TargetSetId) -> String {
        let set = &self.module.globals[id];
        let targets = set.keys.iter().zip(&set.functions).map(|(key, &id)| format!("{key}: {}", self.function(id)));
        words([
            format!("{} = targets {}", self.target_set(id), self.ty(set.signature)).as_str(),
            if set.by_index { "by_index" } else { "" },
            if set.complete { "complete" } else { "" },
            &format!("({})", list(targets)),
        ])
    }
}
