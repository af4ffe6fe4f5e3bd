//! Functions and their local values.

use std::sync::Arc;

use crate::{Decoration, Globals, Inst, Label, Meta, Region, Type, Value, spv};

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// As in the source, without glslang's parameter suffix. Not unique.
    pub name: String,
    /// Linkage and other decorations. Its own `name` is unused.
    pub meta: Meta,
    /// SPIR-V's function control mask.
    pub control: u32,
    /// The function type by which indirect calls know it; `None` if no pointer can lead to it.
    /// It stays as declared when passes change the parameters.
    pub signature: Option<Type>,
    /// The pointer value: chosen by the shader, or else given by `lower::number_functions`.
    pub address: Option<u32>,
    /// A declaration that linking must resolve. The body is empty.
    pub imported: bool,
    pub params: Vec<Value>,
    pub results: Vec<Type>,
    pub locals: Locals,
    pub body: Region,
}

impl Function {
    /// The instruction that defines each local value, by its index.
    pub fn definitions(&self) -> Vec<Option<&Inst>> {
        let mut definitions = vec![None; self.locals.len()];
        self.body.each_inst(|inst| {
            inst.results.iter().filter_map(|value| value.local()).for_each(|index| definitions[index] = Some(inst));
        });
        definitions
    }
}

/// The arena of one function's values and labels. Entries that nothing defines any more stay, unused.
#[derive(Clone, Debug, Default)]
pub struct Locals {
    values: Vec<(Type, Option<Arc<Meta>>)>,
    labels: u32,
    /// Pointers to Function storage, in scope everywhere. Each activation has its own, undefined at first.
    pub variables: Vec<Value>,
}

impl Locals {
    pub fn value(&mut self, ty: Type) -> Value {
        self.value_with(ty, None)
    }

    pub fn value_with(&mut self, ty: Type, meta: Option<Arc<Meta>>) -> Value {
        self.values.push((ty, meta));
        Value::from_local(self.values.len() - 1)
    }

    /// A new variable that holds a `pointee`.
    pub fn variable(&mut self, globals: &mut Globals, pointee: Type) -> Value {
        let variable = self.value(globals.pointer_type(spv::StorageClass::Function, pointee));
        self.variables.push(variable);
        variable
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn label_count(&self) -> usize {
        self.labels as usize
    }

    /// The type of any value. That of a global without one, such as a string, is void.
    pub fn type_of(&self, globals: &Globals, value: Value) -> Type {
        match value.local() {
            Some(index) => self.values[index].0,
            None => globals.get(value).and_then(|global| global.ty).unwrap_or(Type::VOID),
        }
    }

    pub fn set_type(&mut self, value: Value, ty: Type) {
        if let Some(index) = value.local() {
            self.values[index].0 = ty;
        }
    }

    /// `None` for globals too.
    pub fn meta(&self, value: Value) -> Option<&Arc<Meta>> {
        self.values[value.local()?].1.as_ref()
    }

    pub fn set_meta(&mut self, value: Value, meta: Option<Arc<Meta>>) {
        if let Some(index) = value.local() {
            self.values[index].1 = meta;
        }
    }

    pub fn name(&self, value: Value) -> Option<&str> {
        self.meta(value)?.name.as_deref()
    }

    pub fn has(&self, value: Value, kind: spv::Decoration) -> bool {
        self.meta(value).is_some_and(|meta| meta.has(kind))
    }

    pub fn decorate(&mut self, value: Value, decoration: Decoration) {
        if let Some(index) = value.local() {
            let meta = Arc::make_mut(self.values[index].1.get_or_insert_default());
            if !meta.decorations.contains(&decoration) {
                meta.decorations.push(decoration);
            }
        }
    }
}
