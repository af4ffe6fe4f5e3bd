//! Builds the IR of a recipe. It holds only what the entry point can reach.

mod calls;
mod places;
mod statements;
mod values;

use std::collections::BTreeMap;

use vkfp_ir::spv::{self, Capability, StorageClass};
use vkfp_ir::{
    Builder, CallFlags, EntryPoint, ExecutionMode, FuncId, Function, Functions, Globals, Jump, Label, Locals, Module,
    Op, Operand, Type, Value,
};

use crate::recipe::{Kind, Node, Recipe};
use places::Global;

/// `None` if two of its signatures are the same type, since that could close a cycle.
pub fn build(recipe: &Recipe) -> Option<Module> {
    let mut module = Module { version: 0x0001_0500, ..Module::default() };
    let mut shared = Shared {
        recipe,
        functions: Functions::default(),
        ids: BTreeMap::new(),
        queue: vec![],
        variables: BTreeMap::new(),
        record: None,
    };
    let mut scratch = (Globals::default(), Locals::default());
    let mut trial = Code::new(&mut shared, &mut scratch.0, &mut scratch.1, 0);
    let types: Vec<Type> = (0..recipe.signatures.len()).map(|signature| trial.function_type(signature)).collect();
    if (1..types.len()).any(|n| types[..n].contains(&types[n])) {
        return None;
    }
    shared.record = None;
    let first = shared.function(0);
    while let Some((routine, id)) = shared.queue.pop() {
        let mut locals = Locals::default();
        let function = Code::new(&mut shared, &mut module.globals, &mut locals, routine).routine();
        let declared = &shared.functions[id];
        shared.functions[id] =
            Function { locals, signature: declared.signature, address: declared.address, ..function };
    }
    let mut locals = Locals::default();
    let main = Code::new(&mut shared, &mut module.globals, &mut locals, 0).main(first);
    let size = [recipe.workgroup_size, 1, 1].map(Operand::Literal).into_iter().collect();
    module.entry_points.push(EntryPoint {
        model: spv::ExecutionModel::GLCompute,
        name: "main".to_owned(),
        function: shared.functions.add(Function { locals, ..main }),
        interface: module.globals.iter().filter(|(_, global)| global.is_variable()).map(|(id, _)| id.into()).collect(),
        modes: vec![ExecutionMode { mode: spv::ExecutionMode::LocalSize, operands: size }],
    });
    module.functions = shared.functions;
    declare_capabilities(&mut module);
    Some(module)
}

fn declare_capabilities(module: &mut Module) {
    let mut capabilities = vec![Capability::Shader];
    for (id, global) in module.globals.iter().filter(|(_, global)| global.ty.is_none()) {
        match (global.op, module.globals.width(Type(id))) {
            (spv::Op::TypeInt, Some(16)) => capabilities.push(Capability::Int16),
            (spv::Op::TypeInt, Some(64)) => capabilities.push(Capability::Int64),
            _ if module.globals.storage_class(Type(id)) == Some(StorageClass::PhysicalStorageBuffer) => {
                capabilities.push(Capability::PhysicalStorageBufferAddresses);
                module.addressing = spv::AddressingModel::PhysicalStorageBuffer64;
            }
            _ => {}
        }
    }
    if crate::case::uses(module, vkfp_ir::ops::Effects::SUBGROUP) {
        capabilities.extend([
            Capability::GroupNonUniform,
            Capability::GroupNonUniformBallot,
            Capability::GroupNonUniformArithmetic,
        ]);
    }
    module.capabilities.extend(capabilities);
}

/// What the functions of a program share.
struct Shared<'a> {
    recipe: &'a Recipe,
    functions: Functions,
    ids: BTreeMap<usize, FuncId>,
    /// Routines that are named but not built yet.
    queue: Vec<(usize, FuncId)>,
    variables: BTreeMap<Global, Value>,
    record: Option<Type>,
}

impl Shared<'_> {
    fn function(&mut self, routine: usize) -> FuncId {
        *self.ids.entry(routine).or_insert_with(|| {
            let id = self.functions.add(Function::default());
            self.queue.push((routine, id));
            id
        })
    }
}

/// A loop or a switch round the code being built.
#[derive(Clone, Copy)]
struct Enclosing {
    label: Label,
    /// That of a loop.
    counter: Option<Value>,
    in_step: bool,
}

/// One function, while it is built.
struct Code<'a, 'b> {
    b: Builder<'b>,
    shared: &'b mut Shared<'a>,
    recipe: &'a Recipe,
    routine: usize,
    fuel: Value,
    params: Vec<(Kind, Value)>,
    /// The variables in use, by slot. Each is initialized on entry.
    slots: BTreeMap<usize, Value>,
    enclosing: Vec<Enclosing>,
    /// The whole workgroup is here together.
    in_step: bool,
    /// The value being built must be the same in the whole workgroup.
    uniform: bool,
    /// A base case has left only the lanes that have fuel.
    fueled: bool,
}

impl<'a, 'b> Code<'a, 'b> {
    fn new(shared: &'b mut Shared<'a>, globals: &'b mut Globals, locals: &'b mut Locals, routine: usize) -> Self {
        let (recipe, fuel) = (shared.recipe, locals.value(Type::U32));
        let in_step = recipe.signatures[recipe.routines[routine].signature].in_step;
        let (params, slots, enclosing) = Default::default();
        Self {
            b: Builder::new(globals, locals),
            shared,
            recipe,
            routine,
            fuel,
            params,
            slots,
            enclosing,
            in_step,
            uniform: false,
            fueled: false,
        }
    }

    fn signature(&self) -> &'a crate::recipe::Signature {
        &self.recipe.signatures[self.recipe.routines[self.routine].signature]
    }

    fn routine(mut self) -> Function {
        for &kind in &self.signature().params {
            let ty = self.ty(kind);
            let param = self.b.locals.value(ty);
            if self.b.globals.storage_class(ty) == Some(StorageClass::PhysicalStorageBuffer) {
                self.b.locals.decorate(param, vkfp_ir::Decoration::new(spv::Decoration::Aliased, &[]));
            }
            self.params.push((kind, param));
        }
        let end = self.statement(&self.recipe.routines[self.routine].body).unwrap_or_else(|| self.leave(&Node::ZERO));
        let body = std::mem::take(&mut self.b.nodes);
        self.initialize_slots();
        self.b.nodes.extend(body);
        Function {
            name: format!("f{}", self.routine),
            params: std::iter::once(self.fuel).chain(self.params.iter().map(|param| param.1)).collect(),
            results: self.signature().result.map(|kind| self.ty(kind)).into_iter().collect(),
            body: self.b.finish(end),
            ..Function::default()
        }
    }

    /// Calls the first routine, and stores its result with what is left in private and workgroup memory.
    fn main(mut self, first: FuncId) -> Function {
        let rows = [(Global::PrivateRow, StorageClass::Private), (Global::WorkgroupRows, StorageClass::Workgroup)];
        let used: Vec<_> =
            rows.iter().filter(|row| self.shared.variables.contains_key(&row.0)).map(|row| row.1).collect();
        let rows: Vec<Value> = used.into_iter().map(|class| self.own_row(class)).collect();
        rows.iter().for_each(|&row| self.fill_row(row, 11));
        let zero = self.push_constant(1);
        let fuel = self.b.binary_with(spv::Op::IAdd, zero, self.recipe.fuel.into());
        let mut sum = self.b.op(Op::Call { callee: first, flags: CallFlags::empty() }, Type::U32, &[fuel]);
        sum = rows.into_iter().fold(sum, |sum, row| self.mix_row(sum, row));
        for (index, &kind) in
            self.recipe.privates.iter().enumerate().filter(|(_, kind)| !matches!(kind, Kind::Function(_)))
        {
            if let Some(&variable) = self.shared.variables.get(&Global::Private(index)) {
                let value = self.b.load(variable);
                let word = self.convert(value, kind, Kind::Word);
                sum = self.mix(sum, word);
            }
        }
        let result = self.result_cell();
        self.store(result, sum);
        Function { name: "main".to_owned(), body: self.b.finish(Jump::Return), ..Function::default() }
    }
}
