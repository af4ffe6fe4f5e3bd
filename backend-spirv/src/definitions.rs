//! Writes the types, constants and variables that are in use, each after what it names.

use rustc_hash::FxHashMap;
use vkfp_ir::{Error, Global, GlobalId, Globals, Meta, Result, Type, TypeKind, grammar, spv};

use crate::writer::Writer;

fn dependencies(global: &Global) -> impl Iterator<Item = GlobalId> + '_ {
    let in_decorations = global.meta.decorations.iter().flat_map(|decoration| &decoration.operands);
    let named = global.operands.iter().chain(in_decorations).filter_map(|operand| operand.global());
    global.ty.map(|ty| ty.0).into_iter().chain(named)
}

pub fn is_reflection(globals: &Globals, global: &Global) -> bool {
    let set = global.operands.first().filter(|_| global.op == spv::Op::ExtInst).and_then(|set| set.global());
    set.is_some_and(|set| grammar::operand_string(&globals[set].operands).starts_with("NonSemantic.ClspvReflection"))
}

impl Writer<'_> {
    pub fn write_definitions(&mut self) -> Result<()> {
        let globals = self.globals;
        while let Some(id) = self.wanted.pop() {
            for named in dependencies(&globals[id]) {
                self.global(named);
            }
        }
        let mut visited: Vec<bool> = self.global_ids.iter().map(|&id| id == 0).collect();
        let mut written = visited.clone();
        // Pointer types that have been declared forward, by the pointee that each waits for.
        let mut waiting: FxHashMap<GlobalId, Vec<GlobalId>> = FxHashMap::default();
        let mut pending: Vec<(GlobalId, bool)> = globals.iter().rev().map(|(id, _)| (id, false)).collect();
        while let Some((id, is_ready)) = pending.pop() {
            if is_ready {
                self.definition(id)?;
                written[id.index()] = true;
                pending.extend(waiting.remove(&id).into_iter().flatten().map(|pointer| (pointer, true)));
            } else if !std::mem::replace(&mut visited[id.index()], true) {
                match globals.kind(Type(id)) {
                    TypeKind::Pointer { class: class @ spv::StorageClass::PhysicalStorageBuffer, pointee }
                        if !written[pointee.0.index()] && globals.kind(pointee) == TypeKind::Struct =>
                    {
                        self.definitions.add(spv::Op::TypeForwardPointer, [self.global_ids[id.index()], class as u32]);
                        waiting.entry(pointee.0).or_default().push(id);
                    }
                    _ => {
                        pending.push((id, true));
                        pending.extend(dependencies(&globals[id]).map(|named| (named, false)));
                    }
                }
            }
        }
        Ok(())
    }

    fn definition(&mut self, id: GlobalId) -> Result<()> {
        let global = &self.globals[id];
        if global.op == spv::Op::ConstantFunctionPointerINTEL {
            return Err(Error::internal("a function's address has no value"));
        }
        let own = self.global(id);
        let ty = global.ty.map(|ty| self.global(ty.0));
        let operands = self.operands(&global.operands)?;
        let section = match global.op {
            spv::Op::ExtInstImport => &mut self.imports,
            spv::Op::String => &mut self.strings,
            // It names functions, so it comes after them.
            _ if is_reflection(self.globals, global) => &mut self.code,
            _ => &mut self.definitions,
        };
        section.add(global.op, ty.into_iter().chain([own]).chain(operands));
        if let Some(ty) = global.ty.filter(|_| global.is_variable()) {
            self.declare_aliasing(own, ty, Some(&global.meta))?;
        }
        // Before 1.4, SPIR-V does not allow the decoration that marks a constant table.
        if self.globals.constant_contents(id.into()).is_some() {
            return self.describe(own, &Meta { name: global.meta.name.clone(), ..Meta::default() });
        }
        self.describe(own, &global.meta)
    }
}
