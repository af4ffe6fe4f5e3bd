//! Each way of reading a program keeps its meaning.

use vkfp_ir::interp;
use vkfp_ir::text::{parse, print};
use vkfp_random::case::{self, Case, Run};
use vkfp_random::interface;

#[test]
fn random_programs_survive_the_front_end_and_the_text_form() {
    for seed in 0..30 {
        let (_, case) = Case::of_seed(seed);
        let Some(words) = &case.spirv else { continue };
        let text = print(&vkfp_frontend::read(words).unwrap());
        let swapped: Vec<u32> = words.iter().map(|word| word.swap_bytes()).collect();
        assert_eq!(print(&vkfp_frontend::read(&swapped).unwrap()), text, "seed {seed}");
        let module = parse(&text).unwrap();
        assert_eq!(print(&module), text, "seed {seed}");
        vkfp_ir::verify(&module).unwrap();
        let mut buffers = interface::buffers();
        let fault = interp::run(&module, &case::dispatch(8, u64::MAX), &mut buffers).unwrap().fault;
        let run = Run { buffers, fault: fault.map(|fault| fault.kind) };
        case.judge(&case.reference(8).unwrap(), &run).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}
