//! The interpreter judges the compiler, so a real driver judges the interpreter.

use vkfp_ir::interp::{self, Buffer, Dispatch};
use vkfp_suite::host::{Options, Stage};
use vkfp_suite::{Driver, Source, on, open};

#[test]
fn operations_agree_with_a_driver() {
    let words = Source::file("shaders/operations.comp").compile();
    let numbers: Vec<u8> = (0..64).flat_map(|n| (n as f32 * 0.37 - 5.0).to_le_bytes()).collect();
    let contents = [vec![0; 4 * (8 + 32 * 256)], vec![0; 4 * 32 * 256], numbers.clone(), numbers];
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(Options::bare());
        let memory = contents.each_ref().map(|bytes| gpu.buffer(bytes).unwrap());
        let bound = [memory[0].storage().at(0, 0), memory[1].storage().at(0, 1), memory[2].uniform().at(0, 2)];
        let bindings = gpu.bind_at(&bound, 8).unwrap();
        let stage = Stage::compute(&gpu.module(&words).unwrap()).constant(0, 2u32).constant(1, 3u32);
        let address = memory[3].address().unwrap().to_le_bytes();
        gpu.compute(&stage, &bindings).unwrap().dispatch(&bindings, [1, 2, 1], &address).unwrap();

        let mut buffers: Vec<_> =
            (0..).zip(&contents).map(|(n, bytes)| Buffer { binding: Some((0, n)), bytes: bytes.clone() }).collect();
        let dispatch = Dispatch {
            groups: [1, 2, 1],
            subgroup_size: gpu.info().subgroup.subgroup_size,
            specialization: vec![(0, 2), (1, 3)],
            push_constants: interp::address(3).to_le_bytes().into(),
            ..Dispatch::default()
        };
        let module = vkfp_frontend::read(&words).unwrap();
        vkfp_ir::verify(&module).unwrap();
        interp::run(&module, &dispatch, &mut buffers).unwrap();

        let words = bytemuck::pod_collect_to_vec::<u8, u32>(&buffers[0].bytes).into_iter().zip(memory[0].read::<u32>());
        let wrong: Vec<_> = words.enumerate().filter(|(_, (ours, theirs))| ours != theirs).take(20).collect();
        assert_eq!(wrong, []);
        let reals = bytemuck::pod_collect_to_vec::<u8, f32>(&buffers[1].bytes).into_iter().zip(memory[1].read::<f32>());
        let is_close = |(ours, theirs): (f32, f32)| (ours - theirs).abs() <= 1e-3 * theirs.abs().max(1.0);
        assert_eq!(reals.enumerate().filter(|&(_, pair)| !is_close(pair)).take(20).collect::<Vec<_>>(), []);
    });
}
