//! A kernel's arguments, given by name.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use vkfp_frontend::kernel::{self, Argument, ArgumentKind, Layout, Place};
use vkfp_ir::{Module, TypeKind};

use super::Block;
use super::buffers::Buffer;
use crate::lowering::Constant;
use crate::numbers;

/// The contents of each argument. Where they go depends on the device.
pub struct Values {
    module: Module,
    entry: String,
    values: Vec<Block>,
}

pub fn layout(module: &Module, entry: &str, max_push_constants_size: u32) -> Result<Layout> {
    let entry = module.entry_points.iter().find(|it| it.name == entry).context("the kernel is missing")?;
    Ok(kernel::layout(module, entry, max_push_constants_size)?)
}

/// The specialization constants for a workgroup size, unless the kernel requires one.
pub fn workgroup_size(layout: &Layout, wanted: Option<[u32; 3]>) -> Result<Vec<Constant>> {
    ensure!(wanted.is_none_or(|size| !size.contains(&0)), "--workgroup-size: no side can be 0");
    if let Some(required @ [x, y, z]) = layout.workgroup_size {
        ensure!(
            wanted.is_none_or(|size| size == required),
            "`{}` requires the workgroup size {x},{y},{z}",
            layout.name
        );
        return Ok(Vec::new());
    }
    Ok((0..).zip(wanted.into_iter().flatten()).map(|(id, side)| Constant { id, bits: side.into(), size: 4 }).collect())
}

fn label(layout: &Layout, index: usize) -> String {
    Some(layout.arguments[index].name.clone()).filter(|name| !name.is_empty()).unwrap_or(index.to_string())
}

impl Values {
    /// Reads each `NAME=VALUE`, and adds the buffers and the constants that they ask for.
    pub fn parse(
        module: Module,
        layout: &Layout,
        texts: &[String],
        buffers: &mut Vec<Buffer>,
        constants: &mut Vec<Constant>,
    ) -> Result<Self> {
        let mut values: Vec<Option<Block>> = vec![None; layout.arguments.len()];
        let labels: Vec<String> = (0..values.len()).map(|index| label(layout, index)).collect();
        for text in texts {
            let mut parse = || {
                let (name, value) = text.split_once('=').context("the form is NAME=VALUE")?;
                let index = labels.iter().position(|label| label == name.trim()).or(name.trim().parse().ok());
                let index = index.filter(|&index| index < values.len());
                let index = index.with_context(|| format!("`{}` takes: {}", layout.name, labels.join(", ")))?;
                ensure!(values[index].is_none(), "`{}` is given twice", labels[index]);
                values[index] = Some(value_of(&layout.arguments[index], value, buffers, constants)?);
                Ok(())
            };
            parse().with_context(|| format!("--arg {text}"))?;
        }
        let missing: Vec<&str> =
            labels.iter().zip(&values).filter(|it| it.1.is_none()).map(|it| it.0.as_str()).collect();
        ensure!(missing.is_empty(), "`{}` needs --arg NAME=VALUE for: {}", layout.name, missing.join(", "));
        Ok(Self { module, entry: layout.name.clone(), values: values.into_iter().flatten().collect() })
    }

    /// The push constants, and the uniform buffer, which may be empty.
    pub fn blocks(&self, max_push_constants_size: u32) -> Result<[Block; 2]> {
        let layout = layout(&self.module, &self.entry, max_push_constants_size)?;
        let sizes = [layout.push_constants_size, layout.uniform_buffer_size];
        let mut blocks = sizes.map(|size| Block { bytes: vec![0; size as usize], addresses: Vec::new() });
        for (argument, value) in layout.arguments.iter().zip(&self.values) {
            let (block, start) = match argument.place {
                Place::PushConstants { offset } => (&mut blocks[0], offset as usize),
                Place::UniformBuffer { offset } => (&mut blocks[1], offset as usize),
                Place::Workgroup { .. } => continue,
            };
            block.bytes[start..][..value.bytes.len()].copy_from_slice(&value.bytes);
            block.addresses.extend(value.addresses.iter().map(|&(offset, buffer)| (start + offset, buffer)));
        }
        Ok(blocks)
    }
}

fn value_of(
    argument: &Argument,
    text: &str,
    buffers: &mut Vec<Buffer>,
    constants: &mut Vec<Constant>,
) -> Result<Block> {
    let mut block = Block { bytes: vec![0; argument.size as usize], addresses: Vec::new() };
    match (argument.kind, argument.place) {
        (_, Place::Workgroup { constant_id }) => {
            let bytes = numbers::count(text).context("a `local` argument takes its size in bytes")?;
            constants.push(Constant { id: constant_id, bits: bytes.div_ceil(4).max(1).into(), size: 4 });
        }
        (ArgumentKind::Pointer, _) if text.trim().eq_ignore_ascii_case("null") => {}
        (ArgumentKind::Pointer, _) => {
            block.addresses.push((0, buffers.len()));
            buffers.push(Buffer::parse(text, (0, 0))?);
        }
        _ if text.starts_with('@') => {
            let path = Path::new(&text[1..]);
            let unreadable = || format!("cannot read {}", path.display());
            let size = path.metadata().with_context(unreadable)?.len();
            ensure!(size == u64::from(argument.size), "the file has {size} bytes, and the argument {}", argument.size);
            block.bytes = std::fs::read(path).with_context(unreadable)?;
            block.bytes.resize(argument.size as usize, 0);
        }
        _ => {
            let (given, wanted) = (text.split(',').count(), argument.fields.len());
            if given != wanted {
                bail!("the argument holds {wanted} numbers, not {given}; `@FILE` gives its {} bytes", argument.size);
            }
            for (number, field) in text.split(',').zip(&argument.fields) {
                let width = 8 * field.size;
                let kind =
                    if field.is_float { TypeKind::Float { width } } else { TypeKind::Int { width, signed: false } };
                let bits = numbers::bits(number, kind)?.to_le_bytes();
                block.bytes[field.offset as usize..][..field.size as usize]
                    .copy_from_slice(&bits[..field.size as usize]);
            }
        }
    }
    Ok(block)
}
