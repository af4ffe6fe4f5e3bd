//! Collects instructions into the sections of a module.

use std::collections::{BTreeSet, HashMap};

use rspirv::spirv::{Capability, Decoration, MAGIC_NUMBER, Op};

pub type Id = u32;

#[derive(Clone, Debug, Default)]
pub struct Section(pub Vec<u32>);

impl Section {
    pub fn push(&mut self, op: Op, operands: &[u32]) {
        self.0.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.0.extend(operands);
    }
}

pub fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.chunks(4).map(|word| u32::from_le_bytes([word[0], word[1], word[2], word[3]])).collect()
}

#[derive(Default)]
pub struct Words {
    last_id: Id,
    pub capabilities: BTreeSet<Capability>,
    pub extensions: BTreeSet<&'static str>,
    /// The memory model, entry points, modes and strings.
    pub header: Section,
    pub names: Section,
    pub decorations: Section,
    pub globals: Section,
    pub imports: Section,
    pub functions: Section,
    shared: HashMap<(Op, Option<Id>, Vec<u32>), Id>,
}

impl Words {
    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// Adds a type, or with `ty` a constant or a variable.
    pub fn fresh(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.push(op, &[ty.as_slice(), &[id], operands].concat());
        id
    }

    /// The same, unless an equal one is there.
    pub fn shared(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let key = (op, ty, operands.to_vec());
        let id = self.shared.get(&key).copied().unwrap_or_else(|| self.fresh(op, ty, operands));
        self.shared.insert(key, id);
        id
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.decorations.push(Op::Decorate, &[&[id, decoration as u32], operands].concat());
    }

    pub fn name(&mut self, id: Id, name: &str) {
        self.names.push(Op::Name, &[vec![id], string(name)].concat());
    }

    pub fn finish(self, minor_version: u32) -> Vec<u32> {
        let mut start = Section(vec![MAGIC_NUMBER, 1 << 16 | minor_version << 8, 0, self.last_id + 1, 0]);
        let mut extensions = self.extensions;
        for capability in self.capabilities {
            start.push(Op::Capability, &[capability as u32]);
            extensions.extend(match capability {
                Capability::FunctionPointersINTEL => Some("SPV_INTEL_function_pointers"),
                Capability::PhysicalStorageBufferAddresses => Some("SPV_KHR_physical_storage_buffer"),
                Capability::DemoteToHelperInvocation => Some("SPV_EXT_demote_to_helper_invocation"),
                Capability::MeshShadingEXT => Some("SPV_EXT_mesh_shader"),
                Capability::RayTracingKHR => Some("SPV_KHR_ray_tracing"),
                _ => None,
            });
        }
        extensions.into_iter().for_each(|extension| start.push(Op::Extension, &string(extension)));
        let sections = [start, self.header, self.names, self.decorations, self.globals, self.imports, self.functions];
        sections.into_iter().flat_map(|section| section.0).collect()
    }
}
