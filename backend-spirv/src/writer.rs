//! Puts a module's sections together.

use std::collections::VecDeque;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use vkfp_ir::{
    Decoration, EntryPoint, Error, FuncId, GlobalId, Globals, Meta, Module, Op, Operand, Result, Type, Value, grammar,
    limits, spv,
};

#[derive(Default)]
pub struct Section(pub Vec<u32>, bool);

impl Section {
    pub fn add(&mut self, op: spv::Op, words: impl IntoIterator<Item = u32>) {
        let start = self.0.len();
        self.0.push(0);
        self.0.extend(words);
        let count = self.0.len() - start;
        self.1 |= count > 0xffff;
        self.0[start] = (count as u32) << 16 | op as u32;
    }
}

/// Hands out ids. A global is written if and only if something asks for its id.
pub struct Writer<'a> {
    pub globals: &'a Globals,
    bound: u32,
    pub global_ids: Vec<u32>,
    pub wanted: Vec<GlobalId>,
    function_ids: Vec<u32>,
    unwritten: VecDeque<FuncId>,
    files: IndexMap<Arc<str>, u32>,
    glsl: Option<u32>,
    pub imports: Section,
    pub strings: Section,
    pub names: Section,
    annotations: Section,
    pub definitions: Section,
    pub code: Section,
}

pub fn write(module: &mut Module) -> Result<Vec<u32>> {
    let mut types = vec![Type::VOID; module.functions.bound()];
    for (id, function) in module.functions.iter() {
        let params: Vec<Type> = function.params.iter().map(|&p| function.locals.type_of(&module.globals, p)).collect();
        types[id.index()] =
            module.globals.function_type(function.results.first().copied().unwrap_or(Type::VOID), params);
    }
    let mut writer = Writer {
        globals: &module.globals,
        bound: 1,
        global_ids: vec![0; module.globals.len()],
        wanted: Vec::new(),
        function_ids: vec![0; module.functions.bound()],
        unwritten: VecDeque::new(),
        files: IndexMap::new(),
        glsl: None,
        imports: Section::default(),
        strings: Section::default(),
        names: Section::default(),
        annotations: Section::default(),
        definitions: Section::default(),
        code: Section::default(),
    };
    let entry_points = writer.entry_points(module)?;
    while let Some(id) = writer.unwritten.pop_front() {
        writer.function(id, &module.functions[id], types[id.index()])?;
    }
    // These matter even if no code reads them.
    for (id, global) in module.globals.iter().filter(|(_, global)| !global.is_variable()) {
        let is_size = global.meta.literal(spv::Decoration::BuiltIn) == Some(spv::BuiltIn::WorkgroupSize as u32);
        if is_size || crate::definitions::is_reflection(&module.globals, global) {
            writer.global(id);
        }
    }
    writer.write_definitions()?;

    let mut declarations = Section::default();
    for &capability in &module.capabilities {
        if !matches!(capability, spv::Capability::FunctionPointersINTEL | spv::Capability::IndirectReferencesINTEL) {
            declarations.add(spv::Op::Capability, [capability as u32]);
        }
    }
    for extension in module.extensions.iter().filter(|&name| name != "SPV_INTEL_function_pointers") {
        declarations.add(spv::Op::Extension, grammar::string_words(extension));
    }
    let Writer { bound, imports, strings, names, annotations, definitions, code, .. } = writer;
    let sections = [declarations, imports, entry_points, strings, names, annotations, definitions, code];
    if bound > limits::ID_BOUND || sections.iter().any(|section| section.1) {
        return Err(Error::limit("the lowered module has more ids, or a longer instruction, than SPIR-V allows"));
    }
    let mut words = vec![spv::MAGIC_NUMBER, module.version, 0, bound, 0];
    sections.into_iter().for_each(|section| words.extend(section.0));
    Ok(words)
}

impl Writer<'_> {
    pub fn fresh(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    pub fn global(&mut self, id: GlobalId) -> u32 {
        if self.global_ids[id.index()] == 0 {
            self.global_ids[id.index()] = self.fresh();
            self.wanted.push(id);
        }
        self.global_ids[id.index()]
    }

    pub fn function_id(&mut self, id: FuncId) -> u32 {
        if self.function_ids[id.index()] == 0 {
            self.function_ids[id.index()] = self.fresh();
            self.unwritten.push_back(id);
        }
        self.function_ids[id.index()]
    }

    pub fn file(&mut self, name: &Arc<str>) -> u32 {
        if let Some(&id) = self.files.get(name) {
            return id;
        }
        let id = self.fresh();
        self.strings.add(spv::Op::String, std::iter::once(id).chain(grammar::string_words(name)));
        self.files.insert(name.clone(), id);
        id
    }

    pub fn glsl(&mut self) -> u32 {
        self.glsl.unwrap_or_else(|| {
            let id = self.fresh();
            self.imports.add(spv::Op::ExtInstImport, std::iter::once(id).chain(grammar::string_words("GLSL.std.450")));
            *self.glsl.insert(id)
        })
    }

    /// Operands at module scope.
    pub fn operands(&mut self, operands: &[Operand]) -> Result<Vec<u32>> {
        let word = |operand: &Operand| match (*operand, operand.global()) {
            (Operand::Literal(word), _) => Ok(word),
            (Operand::Function(id), _) if self.function_ids[id.index()] != 0 => Ok(self.function_ids[id.index()]),
            (_, Some(id)) => Ok(self.global(id)),
            _ => Err(Error::unsupported("a definition names a function, or a value of one")),
        };
        operands.iter().map(word).collect()
    }

    pub fn name(&mut self, id: u32, name: &str) {
        self.names.add(spv::Op::Name, std::iter::once(id).chain(grammar::string_words(name)));
    }

    pub fn describe(&mut self, id: u32, meta: &Meta) -> Result<()> {
        meta.name.iter().for_each(|name| self.name(id, name));
        for (member, name) in &meta.member_names {
            self.names.add(spv::Op::MemberName, [id, *member].into_iter().chain(grammar::string_words(name)));
        }
        meta.decorations.iter().try_for_each(|decoration| self.decorate(id, decoration))
    }

    pub fn decorate(&mut self, id: u32, decoration: &Decoration) -> Result<()> {
        use spv::Decoration::{ReferencedIndirectlyINTEL, UserSemantic, UserTypeGOOGLE};
        let names_ids = decoration.operands.iter().any(|operand| operand.literal().is_none());
        let op = match (decoration.kind, decoration.member) {
            (ReferencedIndirectlyINTEL, _) => return Ok(()),
            (UserSemantic | UserTypeGOOGLE, None) => spv::Op::DecorateString,
            (UserSemantic | UserTypeGOOGLE, Some(_)) => spv::Op::MemberDecorateString,
            (_, None) if names_ids => spv::Op::DecorateId,
            (_, Some(_)) if names_ids => spv::Op::MemberDecorateIdEXT,
            (_, None) => spv::Op::Decorate,
            (_, Some(_)) => spv::Op::MemberDecorate,
        };
        let operands = self.operands(&decoration.operands)?;
        let head = std::iter::once(id).chain(decoration.member).chain([decoration.kind as u32]);
        self.annotations.add(op, head.chain(operands));
        Ok(())
    }

    /// SPIR-V wants to be told whether a device address in a variable or a parameter may alias. Unless told, it may.
    pub fn declare_aliasing(&mut self, id: u32, ty: Type, meta: Option<&Meta>) -> Result<()> {
        use spv::Decoration::{Aliased, AliasedPointer, Restrict, RestrictPointer};
        let globals = self.globals;
        let is_address = |ty: Type| {
            let elements = std::iter::successors(Some(ty), |&ty| match globals.kind(ty) {
                vkfp_ir::TypeKind::Array { element, .. } => Some(element),
                _ => None,
            });
            elements.last().and_then(|ty| globals.storage_class(ty)) == Some(spv::StorageClass::PhysicalStorageBuffer)
        };
        let direct = is_address(ty).then_some([Aliased, Restrict]);
        let held = globals.pointee(ty).is_some_and(is_address).then_some([AliasedPointer, RestrictPointer]);
        for kinds in direct.into_iter().chain(held) {
            if !meta.is_some_and(|meta| kinds.iter().any(|&kind| meta.has(kind))) {
                self.decorate(id, &Decoration::new(kinds[0], &[]))?;
            }
        }
        Ok(())
    }

    fn entry_points(&mut self, module: &Module) -> Result<Section> {
        let mut section = Section::default();
        section.add(spv::Op::MemoryModel, [module.addressing as u32, module.memory_model as u32]);
        for (op, operands) in &module.carried {
            section.add(*op, self.operands(operands)?);
        }
        for entry in &module.entry_points {
            let head = [entry.model as u32, self.function_id(entry.function)];
            let interface: Vec<u32> = interface(module, entry).into_iter().map(|id| self.global(id)).collect();
            section
                .add(spv::Op::EntryPoint, head.into_iter().chain(grammar::string_words(&entry.name)).chain(interface));
        }
        let mut done = IndexSet::new();
        for entry in module.entry_points.iter().filter(|entry| done.insert(entry.function)) {
            for mode in &entry.modes {
                let names_ids = mode.operands.iter().any(|operand| operand.literal().is_none());
                let op = if names_ids { spv::Op::ExecutionModeId } else { spv::Op::ExecutionMode };
                let head = [self.function_id(entry.function), mode.mode as u32];
                section.add(op, head.into_iter().chain(self.operands(&mode.operands)?));
            }
        }
        Ok(section)
    }
}

/// The variables that the entry point declared, which other stages may match, and those that its code reaches.
fn interface(module: &Module, entry: &EntryPoint) -> IndexSet<GlobalId> {
    let globals = &module.globals;
    let class = |value: Value| {
        globals.get(value).filter(|global| global.is_variable()).and_then(|global| globals.storage_class(global.ty?))
    };
    let belongs = |class: spv::StorageClass| {
        module.version >= 0x0001_0400 || matches!(class, spv::StorageClass::Input | spv::StorageClass::Output)
    };
    let declared = entry
        .interface
        .iter()
        .filter(|&&value| class(value).is_some_and(|class| belongs(class) && class != spv::StorageClass::Private));
    let mut variables: IndexSet<GlobalId> = declared.filter_map(|value| value.global()).collect();
    let (mut reached, mut next) = (IndexSet::from([entry.function]), 0);
    while let Some(&function) = reached.get_index(next) {
        let body = &module.functions[function].body;
        body.each_use(&mut |value| variables.extend(value.global().filter(|_| class(value).is_some_and(belongs))));
        body.each_inst(|inst| {
            if let Op::Call { callee, .. } = inst.op {
                reached.insert(callee);
            }
            reached.extend(inst.operands.iter().filter_map(|operand| operand.function()));
        });
        next += 1;
    }
    variables
}
