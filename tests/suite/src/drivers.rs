//! Runs part of a test on each driver.
//!
//! A process has one loader and one set of variables, so each driver gets a process of its own: the test starts itself
//! again. That also turns a crash or a hang into the failure of one test.

use std::cell::Cell;
use std::sync::Mutex;
use std::time::Duration;

use vkfp_host::{Gpu, Instance, Options, Stage};
use xtask::{Driver, Environment, Loader, build};

use crate::scratch;

/// Which of the test's turns this process is there to run.
const TURN_VARIABLE: &str = "VKFP_SUITE_TURN";
/// For work by hand: the names of the only drivers to run on.
const ONLY_VARIABLE: &str = "VKFP_TEST_DRIVERS";
const FINISHED: &str = "vkfp-suite: finished this turn";
const TIME_LIMIT: Duration = Duration::from_secs(300);

thread_local! {
    static TURNS: Cell<usize> = const { Cell::new(0) };
}

static INSTANCES: Mutex<Vec<Instance>> = Mutex::new(Vec::new());

/// The variables that select a driver and make the layer that cargo just built findable, for starting any program.
#[track_caller]
pub fn environment(driver: Driver, loader: Loader) -> Environment {
    let prepared =
        driver.environment_with(loader).and_then(|bare| bare.with_layer(&build::layer_beside_current_exe()?));
    let mut environment = prepared.unwrap_or_else(|error| panic!("{error:#}"));
    environment.set("MESA_SHADER_CACHE_DISABLE", "true");
    environment
}

/// Runs `body` once on each driver, in a new process. What the test did before this call runs again there.
#[track_caller]
pub fn on(drivers: &[Driver], body: impl Fn(Driver)) {
    take_turns(drivers.iter().map(|&driver| (driver, driver.loader())), |driver, _| body(driver));
}

/// Runs `body` on each CPU driver and, with options that ask for native code, on each test GPU.
#[track_caller]
pub fn on_both_back_ends(body: impl Fn(Options)) {
    on(&Driver::CPU, |_| body(Options::default()));
    on(&Driver::RADV, |_| body(Options::default().setting("backend", "native")));
}

/// The same as [`on`] under a chosen loader.
#[track_caller]
pub fn on_loader(driver: Driver, loader: Loader, body: impl Fn()) {
    take_turns([(driver, loader)].into_iter(), |_, _| body());
}

#[track_caller]
fn take_turns(turns: impl Iterator<Item = (Driver, Loader)>, body: impl Fn(Driver, Loader)) {
    let only = std::env::var(ONLY_VARIABLE).ok();
    let mut failures = String::new();
    for (driver, loader) in turns {
        let turn = TURNS.replace(TURNS.get() + 1).to_string();
        match std::env::var(TURN_VARIABLE) {
            Ok(mine) if mine == turn => run_and_exit(|| body(driver, loader)),
            Ok(_) => {}
            Err(_) if only.as_ref().is_some_and(|only| !only.split(',').any(|name| name == driver.name())) => {}
            Err(_) => failures.extend(start_again(driver, loader, &turn).err()),
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn start_again(driver: Driver, loader: Loader, turn: &str) -> Result<(), String> {
    let thread = std::thread::current();
    let test = thread.name().expect("`on` must be called on the test's own thread");
    let mut command = environment(driver, loader).command(std::env::current_exe().expect("the test has a path"));
    command
        .args(["--exact", test, "--nocapture", "--quiet"])
        .env(TURN_VARIABLE, turn)
        .env(scratch::VARIABLE, scratch());
    let done = command.output().expect("cannot start the test again");
    let [out, err] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if done.status.success() && out.contains(FINISHED) {
        print!("{out}{err}");
        return Ok(());
    }
    Err(format!("\n==== on {driver} ({}) ====\n{out}{err}", done.status))
}

fn run_and_exit(body: impl FnOnce()) -> ! {
    std::thread::spawn(|| {
        std::thread::sleep(TIME_LIMIT);
        eprintln!("no end after {TIME_LIMIT:?}");
        std::process::abort();
    });
    body();
    let instances = std::mem::take(&mut *INSTANCES.lock().unwrap());
    let errors: Vec<_> = instances.into_iter().flat_map(|instance| instance.validation_errors()).collect();
    assert!(errors.is_empty(), "the validation layer says:\n{}", errors.join("\n"));
    println!("{FINISHED}");
    std::process::exit(0)
}

/// Opens the driver's device above the validation layer, inside [`on`]. A validation error fails the test.
#[track_caller]
pub fn open(mut options: Options) -> Gpu {
    assert!(std::env::var_os(TURN_VARIABLE).is_some(), "`open` must be called inside `on`");
    options.instance.validation = true;
    let gpu = Gpu::open(&options).unwrap_or_else(|error| panic!("{error}"));
    INSTANCES.lock().unwrap().push(gpu.instance().clone());
    gpu
}

/// Runs one workgroup on these words, at set 0 and binding 0, and gives them back.
pub fn run_words(gpu: &Gpu, stage: &Stage, words: &[u32]) -> vkfp_host::Result<Vec<u32>> {
    let buffer = gpu.buffer(words)?;
    let bindings = gpu.bind(&[buffer.storage()])?;
    gpu.compute(stage, &bindings)?.dispatch(&bindings, [1, 1, 1], &[])?;
    Ok(buffer.read())
}
