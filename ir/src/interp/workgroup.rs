//! Sets up a workgroup's variables, and runs its subgroups from barrier to barrier.

use super::control::Subgroup;
use super::value::{Datum, MatrixLayout};
use super::{Machine, unsupported};
use crate::{Error, GlobalId, Result, spv};

struct Invocation {
    group: [u32; 3],
    size: [u32; 3],
    index: u32,
}

pub(super) fn run(machine: &mut Machine<'_>, group: [u32; 3]) -> Result<()> {
    let program = machine.program;
    let size = program.workgroup_size()?;
    let mut objects = Vec::new();
    let mut invocations: Vec<Vec<u64>> = Vec::new();
    for index in 0..size.iter().product() {
        let mut addresses = Vec::new();
        for (n, &id) in program.variables.iter().enumerate() {
            let class = program.module.globals[id].ty.and_then(|ty| program.module.globals.storage_class(ty));
            if let (Some(spv::StorageClass::Workgroup), Some(first)) = (class, invocations.first()) {
                addresses.push(first[n]);
            } else {
                addresses.push(variable(machine, id, &Invocation { group, size, index })?);
                objects.push(addresses[n]);
            }
        }
        invocations.push(addresses);
    }
    let lanes = invocations.chunks(program.dispatch.subgroup_size as usize);
    let mut subgroups: Vec<_> = lanes.map(|variables| Subgroup::new(machine, variables)).collect::<Result<_>>()?;
    loop {
        let parked = subgroups.iter_mut().filter_map(|subgroup| subgroup.run(machine).transpose());
        let barriers: Vec<_> = parked.collect::<Result<_>>()?;
        let Some(&first) = barriers.first() else { break };
        if !barriers.iter().all(|&barrier| std::ptr::eq(barrier, first)) {
            let place = program.module.globals.place(first.location);
            return Err(Error::invalid("subgroups wait at different barriers").at(place));
        }
    }
    objects.into_iter().for_each(|address| machine.memory.free(address));
    Ok(())
}

fn variable(machine: &mut Machine<'_>, id: GlobalId, invocation: &Invocation) -> Result<u64> {
    let (program, global) = (machine.program, &machine.program.module.globals[id]);
    let pointee = global.ty.and_then(|ty| program.module.globals.pointee(ty)).ok_or_else(|| unsupported(global.op))?;
    let address = machine.memory.allocate(program.layouts[pointee].size)?;
    let initial = match global.meta.literal(spv::Decoration::BuiltIn).and_then(spv::BuiltIn::from_u32) {
        Some(built_in) => input(machine, built_in, invocation),
        None => global.operands.get(1).and_then(|initial| initial.value()).map(|initial| program.datum(initial)),
    };
    if let Some(initial) = initial {
        machine.memory.store(&program.layouts, pointee, address, MatrixLayout::default(), &initial)?;
    }
    Ok(address)
}

/// `None` for the built-ins of other stages.
fn input(
    machine: &Machine<'_>,
    built_in: spv::BuiltIn,
    &Invocation { group, size, index }: &Invocation,
) -> Option<Datum> {
    use spv::BuiltIn::*;
    let dispatch = machine.program.dispatch;
    let (lanes, lane) = (dispatch.subgroup_size, index % dispatch.subgroup_size);
    let local = [index % size[0], index / size[0] % size[1], index / size[0] / size[1]];
    let words = |words: &[u32]| Datum::vector(words.iter().copied().map(u64::from));
    let mask = |holds: fn(&u32, &u32) -> bool| {
        super::subgroup::ballot((0..lanes).filter(|other| holds(other, &lane)).map(|other| 1 << other).sum())
    };
    Some(match built_in {
        NumWorkgroups => words(&dispatch.groups),
        WorkgroupSize => words(&size),
        WorkgroupId => words(&group),
        LocalInvocationId => words(&local),
        GlobalInvocationId => words(&[0, 1, 2].map(|n| group[n].wrapping_mul(size[n]).wrapping_add(local[n]))),
        LocalInvocationIndex => words(&[index]),
        SubgroupSize => words(&[lanes]),
        SubgroupLocalInvocationId => words(&[lane]),
        NumSubgroups => words(&[size.iter().product::<u32>().div_ceil(lanes)]),
        SubgroupId => words(&[index / lanes]),
        DeviceIndex => words(&[0]),
        SubgroupEqMask => mask(u32::eq),
        SubgroupGeMask => mask(u32::ge),
        SubgroupGtMask => mask(u32::gt),
        SubgroupLeMask => mask(u32::le),
        SubgroupLtMask => mask(u32::lt),
        _ => return None,
    })
}
