use vkfp_suite::xtask::process;
use vkfp_suite::{Driver, Source, environment};

#[test]
fn calls_the_library_by_name() {
    let modules =
        ["shaders/main.comp", "shaders/library.comp"].map(|path| Source::file(path).compile_to_file().unwrap());
    for driver in Driver::CPU {
        let mut host = environment(driver, driver.loader()).command(env!("CARGO_BIN_EXE_vkfp-rust-host"));
        let printed = process::output(host.args(&modules).args(["cube", "factorial"])).unwrap();
        assert_eq!(printed, "cube: [0, 1, 8, 27, 64, 125, 216, 343]\nfactorial: [1, 1, 2, 6, 24, 120, 720, 5040]\n");
    }
}
