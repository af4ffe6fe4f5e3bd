//! Prints a function.

use rustc_hash::FxHashMap;

use super::print::{Printer, bracketed, list, words};
use super::symbols::{CALL_FLAGS, op_name, quoted, symbol};
use crate::{
    Construct, End, FuncId, Function, Head, Inst, Jump, Label, Location, Module, Node, Op, Operand, Region, Value,
};

/// Deeper lines are indented no further, so that the text grows no faster than the module.
const DEEPEST_INDENT: usize = 40;

/// The first line of a node, as [`print`](super::print) shows it.
pub fn quote_node(module: &Module, id: FuncId, node: &Node) -> String {
    let printer = Printer::new(module);
    let function = FunctionPrinter::run(&printer, id, &module.functions[id], Some(node));
    function.wanted_line.trim_end_matches(" {").chars().take(160).collect()
}

pub struct FunctionPrinter<'a> {
    printer: &'a Printer<'a>,
    function: &'a Function,
    values: FxHashMap<Value, usize>,
    labels: FxHashMap<Label, usize>,
    location: Location,
    depth: usize,
    pub lines: Vec<String>,
    wanted: Option<&'a Node>,
    wanted_line: String,
}

impl<'a> FunctionPrinter<'a> {
    pub fn run(printer: &'a Printer<'a>, id: FuncId, function: &'a Function, wanted: Option<&'a Node>) -> Self {
        let (values, labels, location, lines, wanted_line) = Default::default();
        let mut this = Self { printer, function, values, labels, location, depth: 0, lines, wanted, wanted_line };
        let mut attributes = Vec::new();
        attributes.extend(function.signature.map(|ty| format!("signature {}", printer.ty(ty))));
        attributes.extend(function.address.map(|address| format!("address {address}")));
        attributes.extend((function.control != 0).then(|| format!("control {}", function.control)));
        attributes.extend(function.imported.then(|| "imported".to_owned()));
        let name = Some(function.name.as_str()).filter(|name| !name.is_empty());
        attributes.extend(printer.attributes(name, &function.meta));
        let results = list(function.results.iter().map(|&ty| printer.ty(ty).to_owned()));
        let head = format!("fn {}({})", printer.function(id), this.definitions(&function.params));
        this.line(words([
            head.as_str(),
            if results.is_empty() { "" } else { "->" },
            &results,
            &bracketed(attributes),
            "{",
        ]));
        for &variable in &function.locals.variables {
            let line = format!("  var {}", this.definitions(&[variable]));
            this.line(line);
        }
        this.region(&function.body, None);
        this.line("}");
        this
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push("  ".repeat(self.depth.min(DEEPEST_INDENT)) + text.as_ref());
    }

    fn value(&mut self, value: Value) -> String {
        match value.local() {
            None => self.printer.operand(value.into()),
            Some(index) if index >= self.function.locals.len() => format!("%foreign.{index}"),
            Some(_) => {
                let next = self.values.len();
                format!("%{}", symbol(self.function.locals.name(value), *self.values.entry(value).or_insert(next)))
            }
        }
    }

    fn values(&mut self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.value(value)))
    }

    fn operands(&mut self, operands: &[Operand]) -> Vec<String> {
        let printer = self.printer;
        operands.iter().map(|&o| o.value().map_or_else(|| printer.operand(o), |value| self.value(value))).collect()
    }

    fn definitions(&mut self, values: &[Value]) -> String {
        let (printer, locals) = (self.printer, &self.function.locals);
        list(values.iter().map(|&value| {
            if value.local().is_some_and(|index| index >= locals.len()) {
                return self.value(value);
            }
            let attributes = locals.meta(value).map(|meta| printer.attributes(meta.name.as_deref(), meta));
            let ty = printer.ty(locals.type_of(&printer.module.globals, value));
            words([format!("{}: {ty}", self.value(value)), bracketed(attributes.unwrap_or_default())])
        }))
    }

    fn label(&mut self, label: Label) -> String {
        let next = self.labels.len();
        format!("'{}", self.labels.entry(label).or_insert(next))
    }

    fn locate(&mut self, location: Location) {
        if std::mem::replace(&mut self.location, location) != location {
            let source = &self.printer.module.globals[location];
            self.line(format!("at {} {} {}", quoted(&source.function), quoted(&source.file), source.line));
        }
    }

    /// A plain exit from `owner` is left out.
    fn region(&mut self, region: &Region, owner: Option<Label>) {
        self.depth += 1;
        region.nodes.iter().for_each(|node| self.node(node));
        if owner.is_none_or(|label| region.end != Jump::Exit(label).into()) {
            self.end(&region.end);
        }
        self.depth -= 1;
    }

    fn node(&mut self, node: &Node) {
        let results = self.definitions(node.results());
        let text = match node {
            Node::Inst(inst) => self.inst(inst),
            Node::Construct(construct) => self.head(construct),
        };
        let line = words([results.as_str(), if results.is_empty() { "" } else { "=" }, &text]);
        self.line(&line);
        if self.wanted.is_some_and(|wanted| std::ptr::eq(wanted, node)) {
            self.wanted_line = line;
        }
        if let Node::Construct(construct) = node {
            self.regions(construct);
            self.line("}");
        }
    }

    fn inst(&mut self, inst: &Inst) -> String {
        self.locate(inst.location);
        let mut operands = self.operands(&inst.operands).into_iter();
        let callee = match inst.op {
            Op::Call { callee, .. } => self.printer.function(callee),
            Op::CallIndirect { targets, .. } => {
                words([self.printer.target_set(targets), operands.next().unwrap_or_default()])
            }
            _ => return words([op_name(inst.op), list(operands)]),
        };
        let flags = words(CALL_FLAGS.iter().filter(|(_, flag)| inst.op.has_flag(*flag)).map(|(name, _)| name));
        words([op_name(inst.op), flags, format!("{callee}({})", list(operands))])
    }

    fn head(&mut self, construct: &Construct) -> String {
        let (keyword, operands) = match &construct.head {
            Head::Block => ("block", String::new()),
            Head::If(condition) => ("if", self.value(*condition)),
            Head::Switch { selector, .. } => ("switch", self.value(*selector)),
            Head::Loop { params, inits } => {
                let pairs = params.iter().zip(inits);
                let pairs =
                    pairs.map(|(&param, &init)| format!("{} = {}", self.definitions(&[param]), self.value(init)));
                ("loop", format!("({})", list(pairs)))
            }
        };
        let hints = words(self.operands(&construct.hints));
        let hints = if hints.is_empty() { hints } else { format!("[hints {hints}]") };
        words([keyword, &self.label(construct.label), &operands, &hints, "{"])
    }

    fn regions(&mut self, construct: &Construct) {
        let owner = (!construct.head.is_loop()).then_some(construct.label);
        for (index, region) in construct.regions.iter().enumerate() {
            if let Head::Switch { cases, .. } = &construct.head {
                let keys = cases.get(index).map(|keys| list(keys.iter().map(u64::to_string)));
                self.depth += 1;
                self.line(keys.map_or("default {".to_owned(), |keys| words(["case", &keys, "{"])));
                self.region(region, owner);
                self.line("}");
                self.depth -= 1;
            } else if index == 0 {
                self.region(region, owner);
            } else if *region != Jump::Exit(construct.label).into() {
                self.line("} else {");
                self.region(region, owner);
            }
        }
    }

    fn end(&mut self, end: &End) {
        let jump = match end.jump {
            Jump::Exit(label) => format!("exit {}", self.label(label)),
            Jump::Continue(label) => format!("continue {}", self.label(label)),
            Jump::Return => "return".to_owned(),
            Jump::Stop(op) => format!("stop {op:?}"),
            Jump::Fault(kind, location) => {
                self.locate(location);
                format!("fault {kind:?}")
            }
            Jump::Unreachable => "unreachable".to_owned(),
        };
        let line = words([jump, self.values(&end.values)]);
        self.line(line);
    }
}
